#pragma once

#include <filesystem>

#include "collbench/core/plan/library_controls.hpp"
#include "collbench/results/library_tuning.hpp"

namespace collbench {

// Throws InputError if an env.sh has been sourced, whose settings would pass for the defaults.
void require_untuned_environment();

// Where --tune-library leaves what to deploy. Only rank 0 has one.
class TuningFolder {
 public:
  // Makes the folder. Throws InputError if it cannot be written, or has files that another program
  // wrote.
  TuningFolder(const std::string& path, const std::string& program,
               const LibraryControls& controls);

  // Adds the variables and cautions to the record, and writes the files. If the defaults stay,
  // those set nothing, so that no earlier advice lingers. Returns why a file could not be written.
  std::optional<std::string> deploy(LibraryTuning& tuning,
                                    const std::vector<std::string>& command) const;

 private:
  std::filesystem::path folder_;
  std::string first_line_;  // Of env.sh.
  const LibraryControls& controls_;
};

}  // namespace collbench
