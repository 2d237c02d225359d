#include "collbench/sources/traces/job.hpp"

#include <filesystem>

#include "collbench/base/limits.hpp"
#include "collbench/base/threads.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/groups.hpp"

namespace collbench {
namespace {

struct TraceFile {
  std::string path;
  bool is_in_folder = false;
  std::optional<Trace> trace;
  std::string error;
  bool is_other_kind = false;
};

std::vector<TraceFile> listed_files(const std::vector<std::string>& paths) {
  std::vector<TraceFile> files;
  for (const std::string& path : paths) {
    for (const std::string& file : trace_files_at(path)) {
      files.push_back({file, file != path});
    }
  }
  return files;
}

void read_file(TraceFile& file, TraceSource source, const std::function<void()>& on_progress) try {
  source.path = file.path;
  file.trace = read_trace(source, on_progress);
} catch (const InputError& error) {
  file.error = unreadable_file(file.path, error.what()).what();
  file.is_other_kind = dynamic_cast<const NotATrace*>(&error) != nullptr;
}

void read_in_parallel(std::vector<TraceFile>& files, const TraceSource& settings,
                      const std::function<void()>& on_progress) {
  // A file of 100 MB takes up to 50 MB while it is read.
  constexpr unsigned kMostAtOnce = 8;
  share_among_threads(files.size(), kMostAtOnce, [&](bool is_calling_thread) {
    return [&, beat = is_calling_thread ? on_progress : nullptr](std::size_t number) {
      read_file(files[number], settings, beat);
    };
  });
}

// The number after "rank", or else the last one, as in the flight recorder's nccl_trace_rank_3.
std::optional<int> rank_in_name(const std::string& path, bool takes_any_number) {
  constexpr std::string_view kDigits = "0123456789";
  const std::string name = lower_case(trace_name_of(path));
  const auto word = name.rfind("rank");
  std::size_t start = word == std::string::npos ? word : name.find_first_not_of("-_ ", word + 4);
  if (start == std::string::npos || kDigits.find(name[start]) == std::string::npos) {
    const auto last = takes_any_number ? name.find_last_of(kDigits) : std::string::npos;
    start = last == std::string::npos ? name.size() : name.find_last_not_of(kDigits, last) + 1;
  }
  const auto rank =
      parse_digits(name.substr(start, name.find_first_not_of(kDigits, start) - start));
  return rank && *rank < kMaxRanks ? std::optional(static_cast<int>(*rank)) : std::nullopt;
}

// Takes the traces of the most telling format, and says what became of the other files.
TracedJob job_in(std::vector<TraceFile>& files) {
  constexpr std::size_t kMostNamed = 4;
  const auto preference = [](const TraceFile& file) {
    return std::tuple(!file.trace, file.trace ? file.trace->format : TraceFormat{},
                      file.is_other_kind);
  };
  const TraceFile& best = *std::ranges::min_element(files, {}, preference);
  if (!best.trace) {
    throw InputError(
        "{}{}",
        best.is_in_folder
            ? "no file in the folder can be used, and its subfolders are not searched: "
            : "",
        best.error);
  }
  const TraceFormat format = best.trace->format;
  TracedJob job;
  std::vector<std::string> passed_over;
  for (TraceFile& file : files) {
    if (file.trace && file.trace->format == format) {
      job.traces.push_back(std::move(*file.trace));
    } else if (std::error_code error;
               !file.trace && !file.is_other_kind && std::filesystem::exists(file.path, error)) {
      job.warnings.push_back(file.error);
    } else if (file.is_in_folder) {
      passed_over.push_back(quote(file.path));
    } else if (file.trace) {
      throw InputError("{} is {}, and {} is {}; give traces of one format", quote(best.path),
                       text_of(format), quote(file.path), text_of(file.trace->format));
    } else {
      throw InputError(file.error);
    }
  }
  if (!passed_over.empty()) {
    job.notes.push_back(fmt::format("passed over, since each is not {}: {}", text_of(format),
                                    first_few(passed_over, kMostNamed)));
  }
  return job;
}

int ranks_of_job(const std::vector<Trace>& traces) {
  const Trace& largest = *std::ranges::max_element(traces, {}, &Trace::job_ranks);
  int ranks = largest.job_ranks;
  for (const Trace& trace : traces) {
    if (trace.job_ranks != 0 && trace.job_ranks != largest.job_ranks) {
      throw InputError("{} is of a job of {}, and {} of one of {}; give the traces of one job",
                       quote(largest.path), count_of(largest.job_ranks, "rank"), quote(trace.path),
                       trace.job_ranks);
    }
    for (const TracedGroup& group : trace.groups) {
      ranks = std::max(
          {ranks, group.size, group.ranks.empty() ? 0 : std::ranges::max(group.ranks) + 1});
    }
  }
  return ranks;
}

void order_by_rank(TracedJob& job) {
  const bool are_several = job.traces.size() > 1;
  const bool is_size_stated = std::ranges::any_of(job.traces, &Trace::job_ranks);
  for (Trace& trace : job.traces) {
    trace.rank = trace.rank ? trace.rank : rank_in_name(trace.path, are_several);
    if (trace.rank >= job.ranks && (is_size_stated || !are_several)) {
      trace.rank.reset();
    }
    if (!trace.rank && are_several) {
      throw InputError("{} does not say which of the job's ranks it is; name it as in rank-3.json",
                       quote(trace.path));
    }
    job.ranks = std::max(job.ranks, trace.rank.value_or(-1) + 1);
  }
  std::ranges::stable_sort(job.traces, {}, &Trace::rank);
  if (const auto twin = std::ranges::adjacent_find(job.traces, {}, &Trace::rank);
      twin != job.traces.end()) {
    throw InputError(
        "{} and {} are both of rank {}, so they are of different jobs or of different stretches "
        "of one; give one trace for each rank",
        quote(twin->path), quote(std::next(twin)->path), *twin->rank);
  }
}

}  // namespace

std::vector<int> TracedJob::missing_ranks() const {
  return filtered(numbers_below(ranks), [&](int rank) {
    return !std::ranges::binary_search(traces, rank, {},
                                       [](const Trace& each) { return each.rank.value_or(0); });
  });
}

std::vector<std::string> trace_files_at(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) {
    return {path};
  }
  // Opening a named pipe would wait for a writer.
  const auto files = filtered(files_ending_in(path, "", error), [&](const auto& file) {
    return std::filesystem::is_regular_file(file, error);
  });
  return mapped(files, [](const std::filesystem::path& file) { return file.string(); });
}

TracedJob read_job(const std::vector<std::string>& paths, const TraceSource& settings,
                   const std::function<void()>& on_progress) {
  std::vector<TraceFile> files = listed_files(paths);
  if (files.empty()) {
    throw unreadable_file(paths.front(),
                          "it has no files; give the folder or subfolder that holds the traces");
  }
  read_in_parallel(files, settings, on_progress);
  TracedJob job = job_in(files);
  if (job.is_step_file()) {
    if (files.size() > 1 || files.front().is_in_folder) {
      throw InputError("{} is a step file; give it alone", quote(job.traces.front().path));
    }
    return job;
  }
  job.ranks = ranks_of_job(job.traces);
  order_by_rank(job);
  complete_groups(job.traces, job.ranks);
  append(job.notes, job.traces.front().notes);
  return job;
}

}  // namespace collbench
