// A step file lists each rank's calls in one training step, as JSON. docs/step-files.md has its
// form.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collbench/core/workload/training_step.hpp"

namespace collbench {

struct FileCall {
  Operation operation;  // The size of an alltoallv has this rank's count for each peer.
  std::string kind;     // The user's name for the kind of group, such as "tp". It may be empty.
  std::optional<bool> with_previous;  // Whether a send or receive joins the launch before it.
};

struct StepFile {
  int ranks = 0;
  // By rank. A file may leave ranks out. A replay whose ranks are all alike has only kEveryRank.
  std::map<int, std::vector<FileCall>> calls;
};

// Checks each call on its own, and notes the keys that it ignores. Throws InputError.
StepFile parse_step_file(std::string_view text, std::vector<std::string>& notes);

// The JSON, with a line for each call.
std::string step_file_text(const StepFile& file);

// For a replay, whose calls have no kinds.
std::vector<std::uint64_t> pack_calls(const StepFile& file);
StepFile unpack_calls(std::span<const std::uint64_t> words);

// Matches the calls of all ranks with each other. Throws InputError, naming the ranks and the call,
// if they disagree or if their order must deadlock.
TrainingStep match_calls(const StepFile& file);

// The step in a file's text, for a run in groups of that many ranks. Errors name the file.
TrainingStep read_step(const std::string& path, const std::string& text, int ranks,
                       std::vector<std::string>& notes);

}  // namespace collbench
