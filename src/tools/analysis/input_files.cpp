#include "collbench/tools/analysis/input_files.hpp"

#include <filesystem>
#include <limits>

#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/logs/log_file.hpp"
#include "collbench/sources/logs/nccl_tests_json.hpp"

namespace collbench {
namespace {

enum class Content : std::uint8_t { result, log, unreadable, other };

struct FolderFile {
  std::string path;
  Content content = Content::other;
  std::string remark;             // What it is, for the warning if it is passed over.
  std::optional<LogTable> table;  // A log's, up to its first row.
};

bool is_named_json(const std::string& path) {
  return lower_case(path).ends_with(".json");
}

FolderFile examined(const std::string& path, std::size_t most_lines) try {
  // Opening a named pipe would wait for a writer.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return {path, Content::other, "it is not a plain file"};
  }
  InputStream stream(path, {});
  const std::string_view start = stream.start();
  if (is_result_file(path, start) && (start.find("\"collbench") != std::string_view::npos ||
                                      start.find("\"benchmarks\"") != std::string_view::npos)) {
    return {path, Content::result, "it is a result file whose name does not end in .json"};
  }
  // An archive of the folder's logs would count as one more launch.
  constexpr std::size_t kTarHeaderBytes = 512;
  if (start.substr(0, kTarHeaderBytes).find('\0') == std::string_view::npos &&
      !is_result_file(path, start)) {
    if (const auto table = first_supported_table(stream, most_lines)) {
      return {path, Content::log, "it is a log, and only the folder's result files are read",
              table};
    }
  }
  return {path, Content::other,
          trim(start).empty() ? "it is empty" : "it has no table of a test that collbench reads"};
} catch (const InputError& error) {
  return {path, Content::unreadable, error.what()};
}

// People cut the table out of a log, and keep it beside that. It lacks the list of ranks.
bool is_excerpt(const FolderFile& file, const FolderFile& whole) {
  const auto first_row = [](const FolderFile& each) {
    const LoggedRow& row = each.table->rows.front();
    return std::pair(row.bytes, mapped(row.times, &LoggedTime::time_us));
  };
  return file.table && whole.table && file.table->devices.empty() &&
         !whole.table->devices.empty() && !file.table->rows.empty() && !whole.table->rows.empty() &&
         first_row(file) == first_row(whole);
}

std::vector<FolderFile> examined_files(const std::string& folder) {
  std::error_code error;
  const std::set<std::filesystem::path> paths = files_ending_in(folder, "", error);
  if (error) {
    throw unreadable_file(folder, error.message());
  }
  // Beside result files a log only earns a warning, so large files are not searched to their end.
  constexpr std::size_t kFirstLines = 1000;
  std::vector<FolderFile> files =
      mapped(paths, [](const auto& path) { return examined(path.string(), kFirstLines); });
  if (std::ranges::count(files, Content::result, &FolderFile::content) == 0) {
    for (FolderFile& file : files) {
      if (file.content == Content::other || (file.table && file.table->rows.empty())) {
        file = examined(file.path, std::numeric_limits<std::size_t>::max());
      }
    }
  }
  for (FolderFile& file : files) {
    if (std::ranges::any_of(files,
                            [&](const FolderFile& other) { return is_excerpt(file, other); })) {
      file.content = Content::other;
      file.remark = "it repeats the table of another log";
    }
  }
  return files;
}

std::string without_ending(const std::string& path) {
  return std::filesystem::path(path).replace_extension().string();
}

}  // namespace

std::vector<std::string> files_at(const std::string& path, std::vector<RunWarning>* warnings) {
  if (std::error_code error; !std::filesystem::is_directory(path, error)) {
    return {path};
  }
  const std::vector<FolderFile> files = examined_files(path);
  const auto results =
      filtered(files, [](const FolderFile& file) { return file.content == Content::result; });
  const bool goes_by_name = std::ranges::any_of(results, is_named_json, &FolderFile::path);
  const auto is_taken = [&](const FolderFile& file) {
    // A damaged file may be a launch, so it is taken, and reading it fails with the cause.
    if (goes_by_name) {
      return is_named_json(file.path) && file.content != Content::log;
    }
    return results.empty() ? file.content != Content::other : file.content == Content::result;
  };
  std::vector<std::string> taken = mapped(filtered(files, is_taken), &FolderFile::path);
  if (taken.empty()) {
    throw unreadable_file(path,
                          "it has no .json file of results, and no log of nccl-tests or OSU; put a "
                          "file for each launch in the folder itself, or give the subfolder or "
                          "archive that has them");
  }
  const std::vector<std::string> names = mapped(taken, without_ending);
  for (const FolderFile& file : files) {
    // A result file often has its console output, its log or a report beside it.
    const bool is_expected =
        !results.empty() && (file.content == Content::other ||
                             std::ranges::count(names, without_ending(file.path)) > 0);
    if (warnings != nullptr && !is_taken(file) && !is_expected) {
      warnings->push_back({file.path, "a file is passed over: " + file.remark});
    }
  }
  return taken;
}

bool is_result_file(const std::string& path) {
  return naming_file(path, [&] { return is_result_file(path, InputStream(path, {}).start()); });
}

bool is_result_file(const std::string& path, std::string_view start) {
  // A log can start with a launcher's `[0]`, so only its name marks a list as JSON.
  return trim(start).starts_with('{') ? !is_nccl_tests_json(start)
                                      : trim(start).starts_with('[') && is_named_json(path);
}

}  // namespace collbench
