// The property: any layout, under any strategy and settings, gives the right data. Each seed draws
// the same case on every rank, and a failure prints its command line.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <random>

#include "cases.hpp"
#include "expectations.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

class CaseDraw {
 public:
  explicit CaseDraw(unsigned int seed) : random_(seed) {}

  Variant variant(const Collective& collective) {
    const int ranks = session().group->size();
    const DTypeInfo& type = one_of(kDTypes);
    Variant drawn{
        collective.id,
        {"--sizes=" + layout(collective.takes_uneven ? ranks : 0),
         fmt::format("--dtype={}", type.name), one_in(2) ? "--placement=in" : "--placement=out",
         fmt::format("--streams={}", 1 + below(3)),
         fmt::format("--bucket-size={}", 1 + any_magnitude(16)),
         fmt::format("--pack-below={}", 1 + any_magnitude(16))}};
    const auto add_if = [&](bool wanted, std::string argument) {
      if (wanted) {
        drawn.arguments.push_back(std::move(argument));
      }
    };
    const Reduction reduction = one_of(kReductions);
    const DTypeInfo& wire = one_of(kDTypes);
    add_if(collective.reduces, fmt::format("--op={}", name_of(reduction)));
    add_if(collective.rooted, fmt::format("--root={}", below(static_cast<std::uint64_t>(ranks))));
    add_if(type.is_float() && wire.is_float(), fmt::format("--wire-dtype={}", wire.name));
    const bool is_plain = one_in(2);
    add_if(!is_plain, one_of(std::array{"--graph", "--alloc=per-repeat", "--timing=pipelined"}));
    return drawn;
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  bool one_in(std::uint64_t chances) { return below(chances) == 0; }
  // As often tiny as large, and now and then zero.
  std::uint64_t any_magnitude(std::uint64_t bits) {
    return below(std::uint64_t{1} << below(bits + 1));
  }

  template <typename Items>
  const typename Items::value_type& one_of(const Items& items) {
    return items.at(below(items.size()));
  }

  std::string layout(int uneven_shards) {
    std::vector<std::string> sizes(1 + below(10));
    for (std::string& size : sizes) {
      std::vector<std::uint64_t> counts(
          uneven_shards > 0 && one_in(4) ? static_cast<std::size_t>(uneven_shards) : 1);
      std::ranges::generate(counts, [&] { return any_magnitude(14); });
      size = fmt::format("{}", fmt::join(counts, "/"));
    }
    return fmt::format("{}", fmt::join(sizes, ","));
  }

  std::mt19937 random_;
};

class AnyLayout : public testing::TestWithParam<unsigned int> {};

TEST_P(AnyLayout, GivesTheRightDataUnderEveryStrategy) {
  Variant drawn = CaseDraw(GetParam()).variant(collectives()[GetParam() % collectives().size()]);
  drawn.arguments.emplace_back();
  bool any_ran = false;
  for (const Strategy& strategy : kStrategies) {
    drawn.arguments.back() = fmt::format("--strategy={}", strategy.name);
    SCOPED_TRACE(fmt::format("bench_{} {}", describe(drawn.collective).name,
                             fmt::join(drawn.arguments, " ")));
    any_ran = !expect_to_run_right(drawn.to_case()) || any_ran;
  }
  if (!any_ran) {
    GTEST_SKIP() << "the back end refuses this case";
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, AnyLayout, testing::Range(0U, 180U));

}  // namespace
}  // namespace collbench::conformance
