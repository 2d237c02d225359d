#include "collbench/core/workload/sizes.hpp"

#include <gmock/gmock.h>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/layout.hpp"
#include "property.hpp"

namespace collbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Layout resolved(const LayoutSpec& spec, DType dtype = DType::float16) {
  return resolve(spec, dtype, CollectiveId::allgather, 3);
}

std::vector<TensorSize> counts(std::string_view list, DType dtype = DType::float16) {
  return resolved({.items = parse_sizes(list)}, dtype).sizes;
}

std::string layout_name(std::string_view text) {
  return resolved(parse_layout(text)).name;
}

TEST(Sizes, ACountForEachRankTakesEveryForm) {
  EXPECT_THAT(counts("2@1K/8B/2x3"), testing::Each(TensorSize::uneven({1024, 4, 6})));
  EXPECT_EQ(layout_name("5/4/4"), "5_4_4");
}

TEST(Sizes, SuffixesArePowersOf1024InAnySpelling) {
  EXPECT_THAT(counts("0,7,4K,4k,4Ki,2M,2mi,5G"),
              ElementsAre(0, 7, 4096, 4096, 4096, 2 << 20, 2 << 20, std::uint64_t{5} << 30));
}

TEST(Sizes, BytesDependOnTheType) {
  EXPECT_THAT(counts("512B,8MiB,25MB,2kb"), ElementsAre(256, 4 << 20, 25 << 19, 1024));
  EXPECT_THAT(counts("512B", DType::float32), ElementsAre(128));
}

TEST(Sizes, ShapesRunsAndBlanks) {
  EXPECT_THAT(counts("2560x7680, 2X3x1K ,3@320,2@4x5,2 @ 8 B\r\n"),
              ElementsAre(19660800, 6144, 320, 320, 320, 20, 20, 4, 4));
  EXPECT_EQ(counts("1000000@1").size(), 1'000'000);
}

TEST(Sizes, BadItemsAreRefusedWithTheirCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"1,,2", "size 2 of"},
      {"1,", "size 2 of"},
      {"-5", "whole elements"},
      {"+5", "whole elements"},
      {"1.5M", "whole elements"},
      {"1e6", "whole elements"},
      {"4T", "whole elements"},
      {"4KK", "whole elements"},
      {"4iB", "whole elements"},
      {"1 2", "whole elements"},
      {"2x", "whole elements"},
      {"2x4B", "whole elements"},
      {"@4", "whole elements"},
      {"2@3@4", "whole elements"},
      {"0@4", "no tensors"},
      {"0x10", "hexadecimal"},
      {"1,000", "not 1,000"},
      {"3B", "whole number of float16"},
      {"5/4", "one for each rank"},
      {"5//4", "whole elements"},
      {"1000001@1", "1000000 tensors"},
      {"999999@1,2@1", "1000000 tensors"},
      {"18446744073709551616", "2^53"},
      {"4Gx4G", "2^53"},
      {"17179869184G", "2^53"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { counts(each.first); }, ThrowsMessage<InputError>(HasSubstr(each.second)))
        << each.first;
  }
}

RC_GTEST_PROP(Sizes, FormattedCountsParseBack, ()) {
  const auto given = *rc::gen::nonEmpty(rc::gen::container<std::vector<TensorSize>>(
      rc::gen::element<TensorSize>(TensorSize(0), TensorSize::uneven({5, 0, 4}), TensorSize(320),
                                   TensorSize(std::uint64_t{1} << 40))));
  RC_ASSERT(counts(format_sizes(given)) == given);
}

RC_GTEST_PROP(Sizes, AnyTextIsReadOrRefusedPrintably, ()) {
  const auto text = *rc::gen::container<std::string>(
      rc::gen::elementOf(std::string("0123456789,@/xKiB =\x1b\xff")));
  try {
    RC_ASSERT(!parse_layout(text).items.empty());
  } catch (const InputError& error) {
    RC_ASSERT(is_printable(error.what()));
  }
}

TEST(Layout, ThePresetIsTheDocumentedOne) {
  EXPECT_THAT(
      resolved(preset_layout("GPT-Layer").value()).sizes,
      ElementsAre(2457600, 960, 819200, 320, 320, 320, 3276800, 1280, 3276800, 320, 320, 320));
}

// Dashboards follow a case by its name, so these must never change.
TEST(Layout, NamesFollowFromTheCounts) {
  EXPECT_EQ(layout_name("2457600,960,819200,320,320,320,3276800,1280,3276800,320,320,320"),
            "gpt-layer");
  EXPECT_EQ(layout_name("4K"), "4096");
  EXPECT_EQ(layout_name("320,320,7"), "2@320,7");
  EXPECT_EQ(layout_name("1M,2M,3M,4M,5M"), "5-tensors-218ad876");
  EXPECT_EQ(fingerprint("foobar"), 0xBF9CF968U);
}

TEST(Layout, AGivenNameIsKeptAsItIs) {
  EXPECT_EQ(layout_name("3 \"größe\" <b>=4"), "3 \"größe\" <b>");
  for (const char* bad : {"=4", "a/b=4", "a\tb=4", "\xff=4", "\xc0\xaf=4", "\xed\xa0\x80=4"}) {
    EXPECT_THAT([&] { parse_layout(bad); }, ThrowsMessage<InputError>(HasSubstr("name"))) << bad;
  }
}

}  // namespace
}  // namespace collbench
