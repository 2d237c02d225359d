#include "collbench/app/jobs/tuning_folder.hpp"

#include <cstdlib>
#include <fstream>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/output_file.hpp"

namespace collbench {
namespace {

constexpr const char* kEnvFile = "env.sh";
constexpr const char* kMarkVariable = "COLLBENCH_TUNED";  // Lists the variables that env.sh sets.
constexpr std::string_view kFolderFix = "give --tune-library a folder that rank 0 can write to";

// Every line is marked, since a user's text may hold line ends.
std::string as_comment(std::string text) {
  replace_all(text, "\n", "\n# ");
  return fmt::format("# {}\n", text);
}

std::string env_script(const LibraryTuning& tuning, const std::vector<std::string>& command) {
  std::string script = as_comment(shell_join(command));
  script += as_comment(tuning.advises_change() ? "Source this before the launcher starts the job."
                                               : "Keep the defaults.");
  script += as_comment("Gain: " + verdict_text(tuning));
  for (const std::string& caution : tuning.cautions) {
    script += as_comment("Caution: " + caution);
  }
  std::vector<std::string> variables = tuning.variables;
  if (!variables.empty()) {
    const auto name_in = [](const std::string& each) { return each.substr(0, each.find('=')); };
    variables.push_back(
        fmt::format("{}={}", kMarkVariable, joined(mapped(variables, name_in), " ")));
  }
  for (const std::string& variable : variables) {
    const std::size_t value = variable.find('=') + 1;
    script += fmt::format("export {}{}\n", variable.substr(0, value),
                          shell_join({variable.substr(value)}));
  }
  return script;
}

}  // namespace

void require_untuned_environment() {
  if (const char* const names = std::getenv(kMarkVariable)) {
    throw InputError(
        "an env.sh has been sourced, and its settings would pass for the defaults; use "
        "a new shell, or run: unset {} {}",
        kMarkVariable, readable(names));
  }
}

TuningFolder::TuningFolder(const std::string& path, const std::string& program,
                           const LibraryControls& controls)
    : folder_(std::filesystem::absolute(path).lexically_normal()),
      first_line_(fmt::format("# Written by collbench's {}.", program)),
      controls_(controls) {
  folder_ = folder_.has_filename() ? folder_ : folder_.parent_path();
  controls.require_deployable();
  if (std::error_code error; !std::filesystem::create_directories(folder_, error) && error) {
    throw InputError("cannot make the folder {}: {}; {}", quote(path), error.message(), kFolderFix);
  }
  const OutputFile probe(folder_ / kEnvFile, kFolderFix);
  std::vector<std::string> names{kEnvFile};
  for (const auto& other : controls.deploy({}, folder_).others) {
    names.push_back(other.first);
  }
  std::string first_line;
  std::getline(std::ifstream(folder_ / kEnvFile), first_line);
  for (const std::string& name : names) {
    if (first_line != first_line_ && std::filesystem::exists(folder_ / name)) {
      throw InputError(
          "{} is not from {}, and would be replaced; give --tune-library another folder",
          quote((folder_ / name).string()), program);
    }
  }
}

std::optional<std::string> TuningFolder::deploy(LibraryTuning& tuning,
                                                const std::vector<std::string>& command) const try {
  tuning.env_file = folder_ / kEnvFile;
  DeployedFiles files = controls_.deploy(
      tuning.advises_change() ? Deployment{tuning.rules, tuning.is_by_size} : Deployment(),
      folder_);
  tuning.variables = files.variables;
  tuning.cautions = files.cautions;
  if (tuning.advises_change() && !tuning.is_by_size) {
    tuning.cautions.emplace_back("the variables also hold for sizes that were not measured");
  }
  files.others.emplace_back(kEnvFile, first_line_ + "\n" + env_script(tuning, command));
  for (const auto& [name, content] : files.others) {
    OutputFile(folder_ / name, kFolderFix).write(content);
  }
  return std::nullopt;
} catch (const std::runtime_error& error) {
  return fmt::format("cannot write to {}: {}; the settings are in the results",
                     quote(folder_.string()), error.what());
}

}  // namespace collbench
