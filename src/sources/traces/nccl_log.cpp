// What NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=COLL prints:
//
//   HOST:PID:TID [GPU] NCCL INFO AllGather: opCount 1f ... count 8 datatype 7 op 0 root 0 comm ...
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"
#include "collbench/sources/traces/groups.hpp"

namespace collbench {
namespace {

constexpr std::string_view kLevelMark = " NCCL INFO ";
constexpr std::string_view kCallMark = ": opCount ";

// These two are indexed by the values of ncclDataType_t and ncclRedOp_t.
constexpr std::array kLoggedTypes{DType::int8,     DType::uint8,      DType::int32,
                                  DType::uint32,   DType::int64,      DType::uint64,
                                  DType::float16,  DType::float32,    DType::float64,
                                  DType::bfloat16, DType::float8e4m3, DType::float8e5m2};
constexpr std::array kLoggedReductions{Reduction::sum, Reduction::prod, Reduction::max,
                                       Reduction::min, Reduction::avg};

// A word at the very end of the text is not trusted, since the line may have been cut within it.
std::string_view word_after(std::string_view key, std::string_view text) {
  const auto at = text.find(key);
  text = text.substr(at == std::string_view::npos ? text.size() : at + key.size());
  const auto end = text.find_first_of(" ]");
  return text.substr(0, end == std::string_view::npos ? 0 : end);
}

std::optional<std::uint64_t> number_after(std::string_view key, std::string_view text) {
  return parse_digits(word_after(key, text));
}

int ranks_after(std::string_view key, std::string_view text) {
  return rank_in(Json(number_after(key, text).value_or(0))).value_or(0);
}

// What a line with "Init COMPLETE" says of a communicator.
struct Communicator {
  std::string name;  // It is the same on all its ranks, unlike the address in a call's line.
  Member own;
};

// Names a rank as `HOST:PID [GPU]`, without a launcher's prefix. The thread is left out, since
// PyTorch's backward pass runs on a thread of its own.
std::string rank_before(std::string_view text) {
  constexpr std::size_t kLongestRank = 100;
  const auto gpu = std::min(text.rfind(" ["), text.size());
  const std::string_view process = text.substr(0, std::min(text.rfind(':', gpu), gpu));
  const std::string_view host = process.substr(0, process.rfind(':'));
  const std::size_t start = host.find_last_of(" \t:]>\"") + 1;
  return fmt::format("{}{}", process.substr(start, kLongestRank), text.substr(gpu, kLongestRank));
}

// Output that has no newline, such as a progress bar's, sticks to the front of the host's name.
bool is_same_rank(std::string_view one, std::string_view other) {
  const auto ends_with_host_of = [](std::string_view longer, std::string_view rank) {
    return longer.ends_with(rank) && rank.find(':') > 0 && rank.find(':') != std::string_view::npos;
  };
  return one == other || ends_with_host_of(one, other) || ends_with_host_of(other, one);
}

class NcclLogReader {
 public:
  explicit NcclLogReader(std::string_view process) : process_(process) {}

  // Ranks that share a file can write into each other's lines.
  void read_line(std::string_view line) {
    auto level = line.find(kLevelMark);
    if (level != std::string_view::npos) {
      has_info_ = true;
      has_merged_lines_ = has_merged_lines_ || line.find("x across cluster]") != line.npos;
    }
    while (level != std::string_view::npos) {
      const std::string_view before = line.substr(0, level);
      line.remove_prefix(level + kLevelMark.size());
      level = line.find(kLevelMark);
      const std::string_view message = line.substr(0, level);
      const std::string_view name = message.substr(0, message.find(':'));
      if (message.substr(name.size()).starts_with(kCallMark)) {
        read_call(rank_before(before), name, message);
      } else if (message.find("- Init COMPLETE") != std::string_view::npos) {
        read_init(rank_before(before), message);
      }
    }
  }

  Trace finish() {
    if (!first_rank_) {
      throw NotATrace(
          has_info_ ? "its NCCL log has no line with `opCount`; run the job with NCCL_DEBUG=INFO "
                      "NCCL_DEBUG_SUBSYS=COLL"
                    : "it is no NCCL debug log (NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=COLL), PyTorch "
                      "trace, flight recorder's JSON or step file; give one of those");
    }
    if (!rank_) {
      throw InputError("it has no process {}; give one such as {} to --trace-process",
                       quote(process_), quote(split(*first_rank_, ' ').front()));
    }
    if (other_lines_ > 0) {
      trace_.left_out.add(
          fmt::format("calls of ranks other than {}; --trace-process HOST:PID chooses another",
                      quote(*rank_)),
          std::nullopt, other_lines_);
    }
    if (has_merged_lines_) {
      trace_.notes.emplace_back(
          "Ray has merged repeated lines, so calls are missing; set RAY_DEDUP_LOGS=0");
    }
    if (has_own_reduction_) {
      trace_.notes.emplace_back("a reduction of the job's own, such as PreMulSum, counts as a sum");
    }
    trace_.host = as_name_part(rank_->substr(0, rank_->find(':')), "");
    for (const auto& each : communicators_[*rank_]) {
      if (each.second.own.ranks > trace_.job_ranks) {
        trace_.job_ranks = each.second.own.ranks;
        trace_.rank = each.second.own.rank;
      }
    }
    guess_launches(trace_);
    return std::move(trace_);
  }

 private:
  bool is_wanted(std::string_view rank) const {
    return process_.empty() || (rank.starts_with(process_) &&
                                rank.substr(process_.size(), 1).find_first_not_of(": ") != 0);
  }

  // ncclCommSplit logs no commId, but its parent, its count and its colour tell it from others.
  void read_init(const std::string& rank, std::string_view message) {
    auto& known = communicators_[rank];
    std::string name(word_after(" commId ", message));
    if (const auto parent = known.find(std::string(word_after(" parent ", message)));
        name.empty() && parent != known.end()) {
      name = fmt::format("{:.100}/{}{}/{}/{}", parent->second.name,
                         word_after(" splitCount ", message), word_after(" childCount ", message),
                         word_after(" color ", message), word_after(" nranks ", message));
    }
    known[std::string(word_after("comm ", message))] = {
        name, {ranks_after(" rank ", message), ranks_after(" nranks ", message)}};
  }

  std::uint32_t group_in(std::string_view message) {
    const auto& known = communicators_[*rank_];
    const auto found = known.find(std::string(word_after(" comm ", message)));
    return groups_.find(found == known.end() ? "" : found->second.name,
                        ranks_after("[nranks=", message));
  }

  void read_call(const std::string& rank, std::string_view name, std::string_view message) {
    if (!first_rank_) {
      first_rank_ = rank;
    }
    if (!rank_ && is_wanted(rank)) {
      rank_ = rank;
    }
    if (!rank_ || !is_same_rank(rank, *rank_)) {
      ++other_lines_;
      return;
    }
    if (rank.size() < rank_->size()) {
      rank_ = rank;
    }
    if (const auto call = call_named(name, trace_.left_out)) {
      read_arguments(*call, message);
    }
  }

  void read_arguments(TracedCall call, std::string_view message) {
    const Collective& collective = describe(call.collective);
    const auto count = number_after(" count ", message);
    const auto type = number_after(" datatype ", message);
    const auto reduction = collective.reduces ? number_after(" op ", message) : 0;
    const bool has_root = collective.rooted || collective.has_peer;
    if (!count || !type || !reduction || (has_root && !number_after(" root ", message))) {
      return trace_.left_out.add("lines that are cut short or garbled", std::nullopt);
    }
    const bool is_built_in = *reduction < kLoggedReductions.size();
    has_own_reduction_ = has_own_reduction_ || !is_built_in;
    call.count = *count;
    call.has_count = true;
    call.dtype = *type < kLoggedTypes.size() ? std::optional(kLoggedTypes.at(*type)) : std::nullopt;
    call.reduction = kLoggedReductions.at(is_built_in ? *reduction : 0);
    call.root = has_root ? ranks_after(" root ", message) : 0;
    call.group = group_in(message);
    // NCCL's own all-to-all is even, and its count is that for each peer.
    call.collective = collective.takes_matrix ? CollectiveId::alltoall : call.collective;
    add_call(trace_, call);
  }

  std::string_view process_;
  Trace trace_{.format = TraceFormat::nccl_log};
  GroupTable groups_{trace_};
  std::map<std::string, std::map<std::string, Communicator>> communicators_;  // By rank, address.
  std::optional<std::string> first_rank_;
  std::optional<std::string> rank_;
  std::uint64_t other_lines_ = 0;
  bool has_info_ = false;
  bool has_merged_lines_ = false;
  bool has_own_reduction_ = false;
};

}  // namespace

Trace read_nccl_log(InputStream& stream, std::string_view process) {
  NcclLogReader reader(process);
  for (std::string line; stream.read_line(line);) {
    reader.read_line(line);
  }
  return reader.finish();
}

}  // namespace collbench
