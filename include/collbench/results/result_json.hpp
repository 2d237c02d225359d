// The result file: Google Benchmark's JSON, with a `collbench` object added.
#pragma once

#include "collbench/core/case/case.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/results/record.hpp"

namespace collbench {

inline constexpr int kResultFormat = 1;

// The values of a case's `kind`, in the order of CaseKind.
inline constexpr auto kKindNames = std::to_array<std::string_view>({"batch", "step", "link"});

// The record of a run that begins to measure now.
Run start_run(RunInfo info);
// In ISO 8601, with the local offset.
std::string clock_time(double seconds_ago = 0);

class JsonWriter;
using MoreFields = std::function<void(JsonWriter&)>;  // They come first in the file.

void write_result(const Run& run, const TextSink& sink, const MoreFields& more = {});
std::string result_text(const Run& run, const MoreFields& more = {});

// Reads what the tools use. Throws InputError, without a file's name, if the text is damaged, of
// another program or a newer format, or from the test double.
Run parse_result(std::string_view text);

// The first release wrote some axes only into the name, so its cases are identified by that.
// Nothing if the text is no case's name.
std::optional<CaseId> migrate_name(std::string_view name);

// A run's settings on one line, for a profiler's timeline.
std::string configuration_json(const RunInfo& info, std::span<const Case> cases);

// Whether Google Benchmark or collbench writes this key into `context`.
bool is_reserved_context_key(std::string_view key);

}  // namespace collbench
