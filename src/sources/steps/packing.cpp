// A step as numbers, to send to other ranks of the same build. The text of a step file will not do
// for the replay of a large job, since it lists a group's ranks in every call.
#include "collbench/sources/steps/step_file.hpp"

namespace collbench {

std::vector<std::uint64_t> pack_calls(const StepFile& file) {
  std::vector<std::uint64_t> words;
  const auto put = [&](auto... values) {
    (words.push_back(static_cast<std::uint64_t>(values)), ...);
  };
  std::map<const std::vector<int>*, std::size_t> groups{{nullptr, 0}};
  put(file.ranks);
  for (const auto& [rank, calls] : file.calls) {
    put(rank, calls.size());
    for (const FileCall& call : calls) {
      const Operation& each = call.operation;
      const auto [group, is_new] = groups.try_emplace(each.group.get(), groups.size());
      put(each.collective, each.dtype, each.reduction, each.root, call.with_previous == true,
          each.size.largest(), each.size.shard_count());
      append(words, each.size.shards());
      put(group->second);
      if (is_new) {
        put(each.group->size());
        append(words, *each.group);
      }
    }
  }
  return words;
}

StepFile unpack_calls(std::span<const std::uint64_t> words) {
  const auto take = [&](std::uint64_t count) {
    return std::exchange(words, words.subspan(count)).first(count);
  };
  const auto next = [&] { return take(1).front(); };
  const auto as_int = [](std::uint64_t word) { return static_cast<int>(word); };
  std::vector<std::shared_ptr<const std::vector<int>>> groups{nullptr};
  StepFile file{as_int(next())};
  while (!words.empty()) {
    std::vector<FileCall>& calls = file.calls[as_int(next())];
    calls.resize(next());
    for (FileCall& call : calls) {
      call.operation = {static_cast<CollectiveId>(next()), static_cast<DType>(next()),
                        static_cast<Reduction>(next()), as_int(next())};
      call.with_previous = next() != 0;
      call.operation.size = next();
      if (const auto shards = take(next()); !shards.empty()) {
        call.operation.size = TensorSize::uneven({shards.begin(), shards.end()});
      }
      const std::uint64_t group = next();
      if (group == groups.size()) {
        groups.push_back(std::make_shared<const std::vector<int>>(mapped(take(next()), as_int)));
      }
      call.operation.group = groups[group];
    }
  }
  return file;
}

}  // namespace collbench
