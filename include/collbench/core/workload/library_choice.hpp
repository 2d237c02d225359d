// What a case forces on NCCL or MPI in place of the library's own choice.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

// An empty member is left to the library.
struct LibraryChoice {
  std::string algorithm;
  std::string protocol;
  std::string ctas;

  bool is_default() const { return *this == LibraryChoice(); }
  bool restricts_algorithms() const { return !algorithm.empty() || !protocol.empty(); }
  // Such as "ring/ll128/8", or "auto/simple".
  std::string text() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const LibraryChoice&) const = default;
};

inline constexpr std::string_view kLibrarysOwn = "auto";

struct LibraryAxis {
  std::string_view key;  // In a case's name, and after "--" the option.
  std::string LibraryChoice::*member;
};

inline constexpr auto kLibraryAxes = std::to_array<LibraryAxis>({
    {"algo", &LibraryChoice::algorithm},
    {"proto", &LibraryChoice::protocol},
    {"ctas", &LibraryChoice::ctas},
});

// What a library tells calls apart by, other than their size.
struct LibraryCall {
  std::string function;  // The library's own collective. Empty if it has no algorithms to offer.
  int ranks = 0;
  int nodes = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const LibraryCall&) const = default;
};

struct LibraryRule {
  LibraryChoice choice;
  LibraryCall kind;             // Members that are empty or 0 match any call.
  std::uint64_t min_bytes = 0;  // Of the whole tensor. Both ends are included.
  std::uint64_t max_bytes = UINT64_MAX;
};

// The first rule that matches a call holds for it.
using LibraryRules = std::vector<LibraryRule>;

LibraryChoice choice_for(const LibraryRules& rules, const LibraryCall& kind, std::uint64_t bytes);

// How NCCL ran a call, by its own account. The choice has the channels in place of the CTAs.
struct LibraryUse {
  LibraryCall kind;
  std::uint64_t bytes = 0;
  LibraryChoice choice;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const LibraryUse&) const = default;
};

}  // namespace collbench
