// The tuner plugin that NCCL loads. Every function returns success, since an error would fail the
// job's collective. NCCL installs no header for this interface, so its types are spelled out here.

#include <new>

#include "collbench/backends/tuner/table.hpp"

namespace collbench::tuner {
namespace {

using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line,
                        const char* format, ...);
constexpr int kSuccess = 0;

// One for each communicator.
struct Context {
  Table table;
  std::int64_t ranks;
  std::int64_t nodes;
};

void log_outcome(const Table& table, const char* path, Logger log) {
  constexpr int kWarning = 2;
  constexpr int kInformation = 3;
  constexpr unsigned long kInitAndTuning = 1U | 64U;
  if (table.fault == nullptr) {
    log(kInformation, kInitAndTuning, "collbench", 0, "TUNER/collbench: %zu rows from %s",
        table.rows.size(), path);
  } else {
    // A precision of 0 prints nothing for the number 0.
    log(kWarning, kInitAndTuning, "collbench", 0,
        "TUNER/collbench: NCCL keeps its own choices, because of %s%s%.0zu: %s", path,
        table.faulty_line > 0 ? ":" : "", table.faulty_line, table.fault);
  }
}

int start(std::size_t ranks, std::size_t nodes, Logger log, void** context) {
  const char* const named = std::getenv(kTableVariable);
  const char* const path = named != nullptr ? named : kTableFile;
  Table table = read_table(path);
  if (log != nullptr) {
    log_outcome(table, path, log);
  }
  *context = std::malloc(sizeof(Context));
  if (*context != nullptr) {
    new (*context) Context{std::move(table), static_cast<std::int64_t>(ranks),
                           static_cast<std::int64_t>(nodes)};
  }
  return kSuccess;
}

int start_v5(void** context, std::uint64_t /*communicator*/, std::size_t ranks, std::size_t nodes,
             Logger log, void* /*nvlink_domains*/, void* /*constants*/) {
  return start(ranks, nodes, log, context);
}

// The costs are one flat array, whatever their type says. NCCL takes the cheapest pair, and gives a
// negative cost to those that cannot run, or that the user has ruled out.
int choose(void* opaque, int function, std::size_t bytes, int pipelined_calls, float** cost_table,
           int algorithms, int protocols, int is_registered, int* channels) {
  const auto* const context = static_cast<const Context*>(opaque);
  if (context == nullptr) {
    return kSuccess;
  }
  const auto matches = [](std::int64_t wanted, std::int64_t actual) {
    return wanted == kAny || wanted == actual;
  };
  for (const Row& row : context->table.rows) {
    if (row.function != function || bytes < row.min_bytes || bytes > row.max_bytes ||
        !matches(row.nodes, context->nodes) || !matches(row.ranks, context->ranks) ||
        !matches(row.pipelined_calls, pipelined_calls) ||
        !matches(row.is_registered, is_registered) || row.algorithm >= algorithms ||
        row.protocol >= protocols) {
      continue;
    }
    float& cost = reinterpret_cast<float*>(cost_table)[row.algorithm * protocols + row.protocol];
    if (cost >= 0) {
      cost = 0;
      *channels = row.channels > 0 ? static_cast<int>(row.channels) : *channels;
      break;
    }
  }
  return kSuccess;
}

// It is not told about registration, so a row that asks for either answer does not match.
int choose_v3(void* context, int function, std::size_t bytes, int pipelined_calls,
              float** cost_table, int algorithms, int protocols, int* channels) {
  return choose(context, function, bytes, pipelined_calls, cost_table, algorithms, protocols, kAny,
                channels);
}

int finish(void* context) {
  if (context != nullptr) {
    std::destroy_at(static_cast<Context*>(context));
    std::free(context);
  }
  return kSuccess;
}

}  // namespace

template <typename Start, typename Choose>
struct Interface {
  constexpr Interface(Start* on_start, Choose* on_call) : init(on_start), get_coll_info(on_call) {}

  const char* name = "collbench";
  Start* init;
  Choose* get_coll_info;
  int (*finalize)(void*) = finish;
  void* get_chunk_size = nullptr;  // Only version 6 looks at it, and allows null.
};

// NCCL takes the newest that it knows. Version 2, of NCCL 2.21, is left out, because it does not
// say which pairs can run. NOLINTBEGIN(readability-identifier-naming)
extern "C" constinit const Interface ncclTunerPlugin_v3(start, choose_v3);
extern "C" constinit const Interface ncclTunerPlugin_v4(start, choose);
extern "C" constinit const Interface ncclTunerPlugin_v5(start_v5, choose);
extern "C" constinit const Interface ncclTunerPlugin_v6(start_v5, choose);
// NOLINTEND(readability-identifier-naming)

}  // namespace collbench::tuner
