// The built plugin, through each version of the interface that it exports.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdarg>
#include <fstream>

#include "../tools/tuner_client.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr int kAllGather = 2;
constexpr int kAllReduce = 4;

void print_warning_of_plugin(int level, unsigned long /*subsystems*/, const char* /*file*/,
                             int /*line*/, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  if (level == 2) {
    std::vfprintf(stderr, format, arguments);
  }
  va_end(arguments);
}

class TunerPlugin : public testing::TestWithParam<int> {
 protected:
  TunerPlugin() { setenv("NCCL_TUNER_CONFIG_FILE", path().c_str(), 1); }
  ~TunerPlugin() override {
    unsetenv("NCCL_TUNER_CONFIG_FILE");
    std::remove(path().c_str());
  }

  static std::string path() { return fmt::format("{}tuner-{}.conf", testing::TempDir(), getpid()); }
  static void save(std::string_view text) { std::ofstream(path()) << text; }

  // On 16 ranks of 2 nodes, where NVLS cannot run. The answer is the numbers of the algorithm and
  // the protocol, and the channels; or "alone" if nothing was touched; and then any warning.
  static std::string answer(int function, std::size_t bytes, int calls = 1, int is_registered = 0,
                            std::size_t algorithms = 7) {
    static void* const library = dlopen(COLLBENCH_TUNER_PLUGIN, RTLD_NOW);
    const auto* const plugin = static_cast<void* const*>(
        dlsym(library, fmt::format("ncclTunerPlugin_v{}", GetParam()).c_str()));
    std::vector<float> before(3 * algorithms, 9);
    before[3UL * 4 + 2] = -1;
    std::vector<float> costs = before;
    testing::internal::CaptureStderr();
    const int channels = TunerClient(plugin, GetParam(), 16, 2, print_warning_of_plugin)
                             .ask(function, bytes, costs, calls, is_registered);
    const std::string warning = testing::internal::GetCapturedStderr();
    const auto pair = std::ranges::find(costs, 0) - costs.begin();
    return (costs == before && channels == 0
                ? "alone"
                : fmt::format("{} {} {}", pair / 3, pair % 3, channels)) +
           warning;
  }
};

TEST_P(TunerPlugin, ForcesARowBetweenItsBoundsAndNothingElse) {
  save("allreduce,100,200,tree,ll128,4,2,16\nallgather,0,18446744073709551615,pat,simple,-1,-1,-1");
  EXPECT_EQ(answer(kAllReduce, 100), "0 1 4");
  EXPECT_EQ(answer(kAllReduce, 200), "0 1 4");
  EXPECT_EQ(answer(kAllReduce, 99), "alone");
  EXPECT_EQ(answer(kAllReduce, 201), "alone");
  EXPECT_EQ(answer(0, 150), "alone");
  EXPECT_EQ(answer(kAllGather, SIZE_MAX), "6 2 0");
  EXPECT_EQ(answer(kAllGather, 8, 1, 0, 6), "alone");
}

TEST_P(TunerPlugin, TakesTheFirstRowThatSuitsTheCommunicatorAndCanRun) {
  save(
      "allreduce,0,99,tree,ll,1,4,16\nallreduce,0,99,tree,ll,2,2,8\n"
      "allreduce,0,99,nvls,simple,3,2,16\nallreduce,0,99,tree,ll,4,2,16,5\n"
      "allreduce,0,99,tree,ll,5,2,16,-1,1\nallreduce,0,99,ring,ll,6,2,16\n"
      "allreduce,0,99,ring,simple,7,2,16\n");
  EXPECT_EQ(answer(kAllReduce, 8), "1 0 6");
  EXPECT_EQ(answer(kAllReduce, 8, 5), "0 0 4");
  EXPECT_EQ(answer(kAllReduce, 8, 1, 1), GetParam() == 3 ? "1 0 6" : "0 0 5");
}

TEST_P(TunerPlugin, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"\xEF\xBB\xBF"
        "allreduce,0,99,tree,ll,2,2,16\r\n",
        "\n\nAllReduce, 0, 99, Tree, LL, 2, 2, 16,,\n,,,\n",
        "Tuned on 2 nodes\ncollective;min;max\nallreduce;0;99;tree;ll;2;2;16 # small\n",
        "# x\r\"allreduce\"\t\"0\"\t99\ttree\tll\t2\t2\t\"16\"\r"}) {
    save(text);
    EXPECT_EQ(answer(kAllReduce, 8), "0 0 2") << text;
  }
}

TEST_P(TunerPlugin, OneBadLineLeavesNcclWhollyAloneAndIsNamed) {
  for (const char* line : {"alreduce,0,9,tree,ll,2,2,16", "allreduce,9,0,tree,ll,2,2,16",
                           "allreduce,0,1K,tree,ll,2,2,16", "allreduce,-1,9,tree,ll,2,2,16",
                           "allreduce,0,18446744073709551616,tree,ll,2,2,16",
                           "allreduce,0,9,tre,ll,2,2,16", "allreduce,0,9,tree,ll64,2,2,16",
                           "allreduce,0,9,tree,ll,65,2,16", "allreduce,0,9,tree,ll,2,-2,16",
                           "allreduce,0,9,tree,ll,2,2", "allreduce,0,9,tree,ll,2,2,16,x",
                           "allreduce,0,9,tree,ll,2,2,16,1,1,1", "a title after the rows"}) {
    save(fmt::format("allreduce,0,99,tree,ll,2,2,16\n{}\n", line));
    EXPECT_THAT(answer(kAllReduce, 8), testing::MatchesRegex("aloneTUNER.*\\.conf:2: .+")) << line;
  }
}

TEST_P(TunerPlugin, AFileThatCannotBeReadLeavesNcclAlone) {
  EXPECT_THAT(answer(kAllReduce, 8), testing::MatchesRegex("aloneTUNER.*\\.conf: it is missing.*"));
  ASSERT_EQ(mkfifo(path().c_str(), 0600), 0);
  EXPECT_THAT(answer(kAllReduce, 8), testing::StartsWith("aloneTUNER"));
  std::remove(path().c_str());
  save(std::string_view("\xFF\xFEx\0", 4));
  EXPECT_THAT(answer(kAllReduce, 8), testing::MatchesRegex("aloneTUNER.*save it as UTF-8"));
  save("");
  EXPECT_EQ(answer(kAllReduce, 8), "alone");
}

INSTANTIATE_TEST_SUITE_P(Version, TunerPlugin, testing::Values(3, 4, 5, 6));

}  // namespace
}  // namespace collbench
