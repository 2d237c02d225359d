#include "collbench/sources/layouts/layout_file.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "collbench/base/text.hpp"
#include "property.hpp"

namespace collbench {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

// Such as "f=320,640;", for float16 on three ranks.
std::string read(std::string_view text) {
  const LayoutFile file("dir/f.txt", text);
  std::string found;
  for (const LayoutSpec& spec : file.layouts) {
    const Layout layout = resolve(spec, DType::float16, CollectiveId::allgather, 3);
    found += layout.name + "=" + format_sizes(layout.sizes) + ";";
  }
  return found;
}

TEST(LayoutFile, EveryWayToWriteThreeSizesReadsTheSame) {
  for (const char* text : {
           "2457600,960,2048",
           "2457600\n960\n2K\n",
           "# shards\n\n 2457600 960\t4 KiB  # the last\n",
           "2457600;960;\n2 x 1024,\n",
           "2.457600E+06\n9.60000e+02\n2048",
           "tensor,n\nw,2457600\nb,960\nc,2048",
           ",0\n0,2457600\n1,960\n2,2048",
           "name,numel\nw,2457600\nb,960\nc,2048\nTotal params:,2460608\nMean,820203",
           R"({"w": 2457600, "b": 960, "c": 2048, "total": 2460608})",
           R"({"sizes": [4915200, 1920, 4096], "unit": "bytes"})",
           R"([2457600, 960, {"size": 4, "unit": "KB"}])",
           "Block 0\n2457600\n960\n2048",
           "size\n2457600\n960\n2048",
           "Size (bytes)\n4915200\n1920\n4096",
           "\"2,457,600\"\n960\n\"2,048\"",
           "w,2457600\nb,960\n0.bias,2048",
           "2457600;w\n960;b\n2048;c",
           "0,w,2457600\n1,b,960\n2,c,2048",
           "w\t2457600\nb\t960\nc\t2048",
           "w   2457600\nb   960\nc:  2048",
           "name  size\nw  2457600\nb  960\nc  4 KiB",
           "sep=;\nMy sizes;;\n;;\nNAME ; Numel;\n\"a;b\";2457600.0;\nb;960;\n;;\nc;2 048;",
           "Report,2026\n,name,size\n0,\"w, 1\",\"2,457,600\"\n1,b,960\n2,c,2048\nTotal,,9",
           "#,size\n1,2457600\n2,960\n3,2048",
           "name,shape,elements,bytes\nw,1x1,2457600,1\nb,1,960,1\nc,1,2048,1",
           "shard,size\n0,2457600\n1,960\n2,2048",
           "parameter,shape\nw,[2560, 960]\nb,\"(960,)\"\nc,torch.Size([2, 1024])",
           "name,sizeKiB\nw,4800\nb,1920B\nc,4",
           "name,size,unit\nw,4800,KiB\nb,1920,bytes\nc,4,kb",
           "| name | size |\n|---|--:|\n| w | 2457600 |\n| b | 960 |\n| c | 2048 |",
           "[2457600, 960.0, \"2K\"]",
           "// shards\n{\"Sizes\": [2.4576e6, 960, 2048]}",
           R"({"sizes": "2457600,960,2K"})",
           R"({"numel": [2457600, 960, 2048]})",
           R"({"w": 2457600, "b": 960, "c": 2048})",
           R"({"shapes": [[2560, 960], [960], [2, 1024]]})",
           R"({"layout": {"sizes": [2457600, 960, 2048]}})",
           R"([{"name": "w", "shape": [2560, 960]}, {"count": 960}, {"bytes": 4096}])",
       }) {
    EXPECT_EQ(read(text), "f=2457600,960,2048;") << text;
  }
}

TEST(LayoutFile, NoRowIsLostOrMisread) {
  for (const auto& [text, sizes] : std::vector<std::pair<std::string, std::string>>{
           // A `#` in a name, and in comments.
           {"id,size\n#7,10\n#8,20\nlast,30", "10,20,30"},
           {"#7;10\n#8;20", "10,20"},
           {"name,size\nhead #1,10\nhead #b,20 # wide, new\n# old,5\n#older,6", "10,20"},
           {"name,size\n\"#a\",10\nb,20", "10,20"},
           {"#64,128\n10,20 #2 heads\n4 KiB #last", "10,20,2048"},
           {"name\t# params\nq\t10\nk\t20", "10,20"},
           {"size,frozen\n10,True #first, big\n20,False", "10,20"},
           // Quoted cells.
           {"name,note,size\na,\"one\n# two, 3\n\nfour\",10\nb,\"\"\"x\"\", y\",20", "10,20"},
           {"name;size\n5\" disk;10\n3\" disk;20", "10,20"},
           // Tensors that are named like summaries, and summaries.
           {"name,size\nw,8\nstd,8\nmean,8", "3@8"},
           {"name,size\ntotal,4\nw,10\nsum,5", "4,10,5"},
           {"name,shape\nw,2x3\ntotal,[6]", "2@6"},
           {R"({"mean": 4, "var": 4, "total": 9, "w": 70})", "2@4,9,70"},
           {"name,size\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nGrand total,12", "1,2,4,5"},
           {"name,size\nTotal,30\na,10\nb,20", "10,20"},
           {"name,size\ntotal_0,4\ntotal_1,4\nTotal,8", "2@4"},
           {"name shape size bytes\nq 2x5 10 20\nsum 10 20", "10"},
           // A header that numpy wrote as a comment, and prose that is none.
           {"# tensor,bytes\nq,64\nk,32", "32,16"},
           {"# bytes\n6.400000000000000000e+01\n3.200000000000000000e+01", "32,16"},
           {"# offset bytes\n# name bytes\nq 64\nk 32", "32,16"},
           {"# elements, not bytes\n64,32", "64,32"},
           // Columns that are not the tensors' sizes.
           {"Layer,Output Shape,Param #\nc,\"[1, 8, 8]\",72\nd,\"[1, 4]\",260", "72,260"},
           {"name,offset (bytes),bytes\na,0,64\nb,64,32", "32,16"},
           // Fractions of a unit of bytes.
           {"name,MiB\na,1.125\nb,5.0E-01\nc,6.103515625e-05", "589824,262144,32"},
           {"name;size (KB)\na;2,5\nb;1", "1280,512"},
           {R"([{"size_mb": 0.25}, "1.5 KiB"])", "131072,768"},
           {R"({"sizes": [3, 4], "limits": [-Infinity, Infinity, NaN]})", "3,4"},
       }) {
    EXPECT_EQ(read(text), "f=" + sizes + ";") << text;
  }
}

RC_GTEST_PROP(LayoutFile, FormattedLayoutsReadBack, ()) {
  const auto name = rc::gen::map(
      rc::gen::resize(
          4, rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(
                 rc::gen::element<std::string>("root", "buckets", "h.0", "1", "size", "total", "#",
                                               "=", ",", " ", "\"", "[", "sep=", "\u00D7")))),
      [](const auto& parts) { return std::accumulate(parts.begin(), parts.end(), std::string()); });
  std::vector<Layout> layouts(*rc::gen::inRange<std::size_t>(1, 4));
  std::string expected;
  for (Layout& layout : layouts) {
    layout.name = *name;
    for (int left = *rc::gen::inRange(1, 4); left > 0; --left) {
      layout.sizes.emplace_back(*rc::gen::element<std::uint64_t>(0, 1, 2, 457, 600, 2457600));
    }
    expected += layout.name + "=" + format_sizes(layout.sizes) + ";";
  }
  RC_ASSERT(read(format_layouts(layouts)) == expected);
}

TEST(LayoutFile, UnitsAreMarkedOnlyWhereTheyWouldBeMisread) {
  EXPECT_EQ(format_layouts({{"root", {100}}, {"h.0", {2, 457}}}), "root\t100\nh.0\t2,457\n");
  EXPECT_EQ(format_layouts({{"h.0", {1000, 5}}}), "h.0\t1000,5\n");
  EXPECT_THAT(format_layouts({{"h.0", {5}}, {"h.1", {6}}}), StartsWith("# Layouts"));
  EXPECT_EQ(read(format_layouts({{"a/b.0", {5}}})), "a_b.0=5;");
}

TEST(LayoutFile, AListMayBeWrapped) {
  EXPECT_EQ(read("2457600\n320,320\n64, 128"), "f=2457600,2@320,64,128;");
}

TEST(LayoutFile, AFileCanNameItsLayouts) {
  for (const char* text : {
           "Two layouts\nattn = 2@320, 5/4/4\nmlp=7",
           "attn\t320,320,5/4/4\nmlp\t7",
           R"([{"name": "attn", "sizes": ["2@320", "5/4/4"]}, {"name": "mlp", "tensors": [7]}])",
           R"({"layouts": {"attn": [320, 320, "5/4/4"], "mlp": [7]}})",
       }) {
    EXPECT_EQ(read(text), "attn=2@320,5/4/4;mlp=7;") << text;
  }
}

TEST(LayoutFile, WhatIsLeftOutOrAssumedIsMentioned) {
  EXPECT_THAT(LayoutFile("f", "Block 0\nb,960\nc,5").warnings,
              testing::ElementsAre("f:1: 'Block 0' was taken for a title, and left out"));
  EXPECT_THAT(LayoutFile("f", "size,dtype\n960,int8").warnings,
              testing::ElementsAre(HasSubstr("-d gives")));
  EXPECT_THAT(LayoutFile("f", "a=2,457,600").warnings,
              testing::ElementsAre(HasSubstr("several sizes")));
  EXPECT_THAT(LayoutFile("f", "name,size\n#a,5\nb,960").warnings,
              testing::ElementsAre(HasSubstr("taken for a comment")));
  EXPECT_THAT(LayoutFile("f", "name,size\nb,960\nTotal,5").warnings,
              testing::ElementsAre(HasSubstr("not the total of the others")));
  EXPECT_THAT(LayoutFile("f", "# all sizes in bytes\n960").warnings,
              testing::ElementsAre(HasSubstr("speaks of bytes")));
  EXPECT_THAT(LayoutFile("f", "name,size\nb,960").warnings, testing::IsEmpty());
}

TEST(LayoutFile, AnErrorGivesTheLineAndTheCause) {
  struct Bad {
    std::string text;
    int line;
    std::string cause;
  };
  for (const Bad& bad : std::vector<Bad>{
           {"", 1, "no sizes"},
           {"# shards\n[320, 640]", 2, "a shape or a list"},
           {"[]", 1, "no sizes"},
           {"name,size\n", 1, "no sizes"},
           {"320\n\n-5\n", 3, "bad size '-5'"},
           {"1.5M\n320\n", 1, "bad size '1.5M'"},
           {"320\nabc\n640", 2, "bad size 'abc'"},
           {"320,abc", 1, "bad size 'abc'"},
           {"320,,640", 1, "is empty"},
           {"w,abc\nb,5", 1, "has no size"},
           {"2,457,600\n64\n1280", 1, "thousands separators"},
           {"w 2560 960\nb 960", 1, "columns 2 and 3"},
           {"name,size\nw,10\nb,24\n,34", 4, "could be a total"},
           {"size,repeat\n320,256", 1, "256@320"},
           {"name,params (M)\nw,25", 1, "names no column `size`"},
           {"name,size\nw,abc\nb,5", 2, "bad size 'abc'"},
           {"name,size\nw,5\nb,\n", 3, "has no size"},
           {"name,size\nw,1,024\n", 2, "3 cells where 2"},
           {"name;size\nw;2.048\n", 2, "bad size '2.048'"},
           {"name,size\nw,2.46E+06\n", 2, "bad size"},
           {"name,size (MB)\nw,\"1,500\"\n", 2, "bad size"},
           {"size,count\n320,256\n", 1, "both 'size' and 'count'"},
           {"bytes,count\n640,256\n", 1, "both 'count' and 'bytes'"},
           {"name,elements,shard\nw,640,320\n", 1, "both 'elements' and 'shard'"},
           {"w,2x3,6\nb,3,3\n", 1, "columns 2 and 3"},
           {"0,3200\n1,6400\n", 1, "row numbers"},
           {"960\n2,457,600\n", 2, "thousands separators"},
           {"960\n2 457 600\n", 2, "thousands separators"},
           {"w\t2,457,600\nb\t960", 1, "thousands separators"},
           {"4\n3B\n", 2, "whole number of float16"},
           {"4\n5/4\n", 2, "has 2 counts"},
           {"999999@1\n2@1\n", 2, "1000000 tensors"},
           {"tensor,start\nq,0\nk,64", 1, "no column holds sizes"},
           {"offset\n0\n64", 1, "no column holds sizes"},
           {"name,output shape,bytes\nq,2x3,64", 1, "both 'output shape' and 'bytes'"},
           {"name,size_mb\nq,4.69", 2, "may be rounded"},
           {"name;size_kb\nq;1.500", 2, "bad size"},
           {"name,note,size\nq,\"a\nb\",5\nk,c,x\nv,d,6", 4, "bad size 'x'"},
           {"[1,\nInfinity]", 2, "bad size 'Infinity'"},
           {"[{\"shape\": [2, NaN]}]", 1, "bad size '2xNaN'"},
           {"a/b=4", 1, "bad layout name"},
           {"[1,\n2,\n-3\n]", 3, "bad size '-3'"},
           {"[1,\n2.5]", 2, "bad size '2.5'"},
           {"[1,\nnull]", 2, "bad size 'null'"},
           {"[1,\n2\n3]", 3, "not valid JSON"},
           {"[1,\n[2, 3]]", 2, "shape, its shards or a layout"},
           {"{\n\"w\": [2, 3]}", 2, "shape, its shards or a layout"},
           {"[1,\n{\"name\": \"w\"}]", 2, "has no size"},
           {"{\"sizes\": [1],\n\"sizes\": [2]}", 2, "keep one"},
           {R"({"model_type": "gpt2", "n_embd": 768})", 1, "model's configuration"},
           {std::string(100'000, '['), 1, "limit of 64"},
       }) {
    EXPECT_THAT([&] { read(bad.text); },
                ThrowsMessage<InputError>(testing::AllOf(
                    StartsWith(at_line("dir/f.txt", static_cast<std::size_t>(bad.line), "")),
                    HasSubstr(bad.cause))))
        << bad.text.substr(0, 80);
  }
}

RC_GTEST_PROP(LayoutFile, AnyTextIsReadOrRefusedPrintably, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("size", "w", "1", "320", "K", ",", ";", "\t", " ", "\n", "\n",
                                    "\"", "[", "]", "{", "}", "=", "#", "\xff", ":"));
  std::string text;
  for (const std::string& piece : pieces) {
    text += piece;
  }
  try {
    RC_ASSERT(!read(text).empty());
  } catch (const InputError& error) {
    RC_ASSERT(is_printable(error.what()) &&
              std::string_view(error.what()).starts_with("dir/f.txt:"));
  }
}

}  // namespace
}  // namespace collbench
