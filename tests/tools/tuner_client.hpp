// Calls a tuner plugin as NCCL does for one communicator. The signatures are those of NCCL's
// headers, and are on purpose not shared with the plugin.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace collbench {

class TunerClient {
 public:
  using Logger = void (*)(int, unsigned long, const char*, int, const char*, ...);

  // `plugin` is the exported structure: a name, and then functions.
  TunerClient(void* const* plugin, int version, std::size_t ranks, std::size_t nodes,
              Logger log = nullptr)
      : plugin_(plugin), version_(version) {
    void* const none = nullptr;
    version >= 5 ? call(1, &context_, std::uint64_t{7}, ranks, nodes, log, none, none)
                 : call(1, ranks, nodes, log, &context_);
  }
  TunerClient(const TunerClient&) = delete;
  TunerClient& operator=(const TunerClient&) = delete;
  ~TunerClient() { call(3, context_); }

  // There are three costs for each algorithm. Returns the channels that it asks for, or 0.
  int ask(int function, std::size_t bytes, std::span<float> costs, int calls = 1,
          int is_registered = 0) const {
    auto* const table = reinterpret_cast<float**>(costs.data());
    const auto algorithms = static_cast<int>(costs.size() / 3);
    int channels = 0;
    version_ >= 4
        ? call(2, context_, function, bytes, calls, table, algorithms, 3, is_registered, &channels)
        : call(2, context_, function, bytes, calls, table, algorithms, 3, &channels);
    return channels;
  }

 private:
  template <typename... Arguments>
  void call(std::size_t member, Arguments... arguments) const {
    if (reinterpret_cast<int (*)(Arguments...)>(plugin_[member])(arguments...) != 0) {
      std::fputs("a tuner plugin returned an error, which would fail the job\n", stderr);
      std::abort();
    }
  }

  void* const* plugin_;
  int version_;
  void* context_ = nullptr;
};

}  // namespace collbench
