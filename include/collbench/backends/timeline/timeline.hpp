#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace collbench {

enum class Phase : std::uint8_t {
  allocate,
  construct,
  warmup,
  measure,
  repeat,
  launch,
  wait,
  validate,
  pack,
  unpack,
  copy_share,
  per_rank,
  compute,
  library_choice,
};

// NVTX annotations in the domain `collbench`. A build without NVTX's headers emits nothing.
class Timeline {
 public:
  // Open until it goes out of scope.
  class [[nodiscard]] Range {
   public:
    explicit Range(const Timeline& timeline) : timeline_(timeline) {}
    Range(const Range&) = delete;
    Range& operator=(const Range&) = delete;
    ~Range() { timeline_.close_range(); }

   private:
    const Timeline& timeline_;
  };

  static bool has_nvtx();

  // Names the calling thread after the rank.
  explicit Timeline(int rank);
  ~Timeline();

  // This neither allocates nor copies a string, so it may be used while the clock runs.
  Range range(Phase phase, std::optional<std::uint64_t> payload = {}) const;

  Range case_range(const std::string& name, std::uint64_t bytes) const;
  void mark(const std::string& text) const;

 private:
  struct Domain;

  void close_range() const;

  std::unique_ptr<Domain> domain_;
};

}  // namespace collbench
