#pragma once

#include <filesystem>

#include "collbench/core/plan/library_controls.hpp"
#include "collbench/results/library_tuning.hpp"

namespace collbench {

// Where --tune-library leaves what to deploy. Only rank 0 has one.
class TuningFolder {
 public:
  // Makes the folder. Throws InputError if it cannot be written, or has files that are not ours.
  TuningFolder(const std::string& path, const LibraryControls& controls);

  // Adds the variables and cautions to the record, and writes the files. If the defaults stay,
  // those set nothing, so that no earlier advice lingers. Returns why a file could not be written.
  std::optional<std::string> deploy(LibraryTuning& tuning,
                                    const std::vector<std::string>& command) const;

 private:
  std::filesystem::path folder_;
  const LibraryControls& controls_;
};

}  // namespace collbench
