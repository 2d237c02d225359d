#include "collbench/sources/options/parallel_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {
namespace {

constexpr std::uint64_t kUsualSequenceLength = 4096;

std::vector<std::uint64_t> read_batches(std::string_view text) {
  std::vector<std::uint64_t> batches;
  for (const std::string_view item : split(text, ',')) {
    add_once(batches, read_count(trim(item), 1, kMaxMicroBatch));
  }
  return batches;
}

// The options of other steps that this framework has no use for.
std::vector<std::string> foreign_options(FrameworkId framework) {
  std::vector<std::string> options{"--trace", "--shard", "--op", "--tune", "--tune-exhaustive"};
  if (framework != FrameworkId::megatron) {
    append(options,
           std::array{"--distributed-optimizer", "--overlap-grad-reduce", "--bucket-size"});
  }
  if (framework == FrameworkId::vllm) {
    append(options, std::array{"--seq-len", "--micro-batch", "--microbatches", "--virtual-stages",
                               "--uneven-stages", "--sequence-parallel", "--recompute", "--skew"});
  } else {
    options.emplace_back("--batch");
  }
  return options;
}

void require_possible_degrees(const ParallelJob& job) {
  if (1.0 * job.tp * job.pp * job.dp * job.cp * job.fsdp > kMaxRanks) {
    throw InputError("the degrees multiply to more than the limit of {} ranks; lower one",
                     kMaxRanks);
  }
  if (job.skew < 1 || job.skew > job.ep) {
    throw InputError(
        "--skew {0} is impossible with --ep {1}, where the busiest rank receives from 1 to {1} "
        "times the mean; change one of them",
        job.skew, job.ep);
  }
}

// Data parallelism takes up the ranks that the other degrees leave, so the message names its
// degree.
void require_ranks(const Transformer& model, const ParallelJob& job, int ranks) {
  if (job.ranks() == ranks) {
    return;
  }
  const Parallelism rest = job.framework == FrameworkId::vllm       ? Parallelism::tp
                           : job.framework == FrameworkId::megatron ? Parallelism::dp
                                                                    : Parallelism::fsdp;
  const int others = job.ranks() / job.*degree_of(rest);
  ParallelJob filled = job;
  filled.*degree_of(rest) = std::max(1, ranks / others);
  std::string fix = describe(job.framework).objection(model, filled)
                        ? "other degrees"
                        : fmt::format("--{} {}", name_of(rest), ranks / others);
  if (ranks % others != 0) {
    fix = fmt::format("degrees that divide {}: with these, the nearest jobs have {}{} ranks", ranks,
                      ranks > others ? fmt::format("{} and ", ranks / others * others) : "",
                      (ranks / others + 1) * others);
  }
  throw InputError("tp x pp x dp x cp x fsdp is {}, and the job has {}; use {}, or {}", job.ranks(),
                   count_of(ranks, "rank"), count_of(job.ranks(), "rank"), fix);
}

}  // namespace

FrameworkId read_framework(std::string_view text) {
  return choose(text, choices_of(frameworks(), &Framework::name)).id;
}

OptionGroup parallel_options(ParallelOptions& options) {
  ParallelJob& job = options.job;
  const auto degree = [](const char* name, const char* help, int& target) {
    return count<int>(name, help, target, 1, kMaxRanks);
  };
  return {
      "A framework's parallel step",
      {option("--framework", "NAME", "Whose calls to issue: megatron, torchtitan or vllm",
              options.framework, read_framework),
       degree("--tp", "Tensor parallelism (1)", job.tp),
       degree("--pp", "Pipeline parallelism (1)", job.pp),
       degree("--dp", "Data parallelism; in torchtitan, HSDP's replicas (1)", job.dp),
       degree("--cp", "Context parallelism (1)", job.cp),
       count<int>("--ep", "Expert parallelism, within the ranks of the other degrees (1)", job.ep,
                  1, kMaxExpertRanks),
       degree("--fsdp", "torchtitan's data-parallel shards (1)", job.fsdp),
       count("--seq-len", "Tokens in a sequence (4096)", job.sequence_length, 1,
             kMaxSequenceLength),
       count("--micro-batch", "Sequences in a microbatch (1)", job.micro_batch, 1, kMaxMicroBatch),
       count("--microbatches", "Microbatches in a step (as many as --pp)", job.microbatches, 1,
             kMaxMicrobatches),
       count<int>("--virtual-stages", "Interleave N stages on each rank of the pipeline (1)",
                  job.virtual_stages, 1, kMaxLayers),
       flag("--uneven-stages", "Give the first and the last stage fewer layers where needed",
            job.uneven_stages),
       flag("--sequence-parallel", "Megatron's; torchtitan always has it", job.sequence_parallel),
       flag("--distributed-optimizer", "Megatron's", job.distributed_optimizer),
       flag("--overlap-grad-reduce", "Megatron's: reduce gradients in buckets of --bucket-size",
            job.overlap_grad_reduce),
       choice("--recompute", "Run each layer's forward pass again for its backward pass (none)",
              job.recomputes, {{"none", false}, {"full", true}}),
       option("--skew", "F", "The busiest rank receives F times the mean of the routed tokens (1)",
              job.skew, read_skew),
       option("--batch", "LIST", "For vllm: the sequences of one decode step (1)", options.batches,
              read_batches, OptionSpec::Kind::list)}};
}

void settle_parallel(ParallelOptions& options, const std::set<std::string>& given,
                     std::vector<std::string>& notes) {
  const auto asked = filtered(mapped(parallel_options(options).options, &OptionSpec::long_name),
                              [&](const std::string& name) { return given.contains(name); });
  if (asked.empty()) {
    return;
  }
  ParallelJob& job = options.job;
  job.framework = options.framework.value_or(given.contains("--batch") ? FrameworkId::vllm
                                             : job.fsdp > 1            ? FrameworkId::torchtitan
                                                                       : FrameworkId::megatron);
  const std::string_view name = describe(job.framework).name;
  for (const std::string& option : foreign_options(job.framework)) {
    if (given.contains(option)) {
      throw InputError("{} asks for a step of {}, which has no {}; drop one of them", asked.front(),
                       name, option);
    }
  }
  if (!given.contains("--model")) {
    throw InputError("{} describes a model's step; add --model, or drop it", asked.front());
  }
  require_possible_degrees(job);
  if (!std::exchange(options.framework, job.framework)) {
    notes.push_back(fmt::format("no --framework is given, so it is {}", name));
  }
  if (given.contains("--bucket-size") && !job.overlap_grad_reduce) {
    throw InputError(
        "Megatron has buckets only with --overlap-grad-reduce; add it, or drop "
        "--bucket-size");
  }
  if (job.framework != FrameworkId::vllm && !given.contains("--seq-len")) {
    job.sequence_length = kUsualSequenceLength;
    notes.push_back(fmt::format("no --seq-len is given, so it is {}", job.sequence_length));
  }
  if (job.pp > 1 && !given.contains("--microbatches")) {
    job.microbatches = static_cast<std::uint64_t>(job.pp);
    notes.push_back(fmt::format("no --microbatches is given, so it is {}", job.microbatches));
  }
  if (options.batches.empty()) {
    options.batches = {job.micro_batch};
  }
}

std::vector<ParallelJob> jobs_of(const ParallelOptions& options, const Transformer& model,
                                 DType dtype, std::optional<std::uint64_t> bucket_bytes,
                                 std::optional<int> ranks, std::vector<std::string>& notes) {
  return mapped(options.batches, [&](std::uint64_t batch) {
    ParallelJob job = options.job;
    job.micro_batch = batch;
    job.dtype = dtype;
    job.bucket_bytes = bucket_bytes;
    require_runnable(model, job);
    require_ranks(model, job, ranks.value_or(job.ranks()));
    append_new(notes, describe(job.framework).notes(model, job));
    return job;
  });
}

std::vector<std::string> options_for(const ParallelJob& job) {
  std::vector<std::string> words{"--framework", std::string(describe(job.framework).name), "-d",
                                 std::string(info(job.dtype).name)};
  for (auto [key, value] : settings_of(job)) {
    std::ranges::replace(key, '_', '-');
    words.push_back("--" + key);
    if (value != kSettingIsOn) {
      words.push_back(value);
    }
  }
  return words;
}

}  // namespace collbench
