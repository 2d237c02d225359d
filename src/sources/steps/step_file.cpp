#include "collbench/sources/steps/step_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "collbench/base/json.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"

namespace collbench {
namespace {

// A key whose value is null counts as missing, since recorders write "peer": null.
const Json* given(const Json& object, std::string_view key) {
  const Json* const value = find_member(object, key);
  return value == nullptr || value->IsNull() ? nullptr : value;
}

const Json& required(const Json& object, std::string_view key) {
  if (const Json* const value = given(object, key)) {
    return *value;
  }
  throw InputError(fmt::format(R"(it has no "{}"; add one)", key));
}

[[noreturn]] void refuse_value(std::string_view key, const Json& value, std::string_view valid) {
  throw InputError(
      fmt::format(R"(its "{}" has {}; write {})", key, quote(json_text(value)), valid));
}

std::uint64_t number_in(std::string_view key, const Json& value, std::uint64_t least,
                        std::uint64_t most) {
  const std::optional<std::uint64_t> number = whole_number(value);
  if (!number || *number < least || *number > most) {
    refuse_value(key, value, fmt::format("a whole number from {} to {}", least, most));
  }
  return *number;
}

// Takes the name of any value of an enumeration from 0 to `last`, in any letter case.
template <typename Enum, typename Name>
Enum choice_in(std::string_view key, const Json& value, Enum last, Name name_for) {
  std::string wanted = lower_case(string_of(value));
  replace_all(wanted, "_", "");  // As in PyTorch's all_reduce.
  std::vector<std::string_view> names;
  for (int number = 0; number <= static_cast<int>(last); ++number) {
    if (names.emplace_back(name_for(static_cast<Enum>(number))) == wanted) {
      return static_cast<Enum>(number);
    }
  }
  refuse_value(key, value, fmt::format("one of {}", fmt::join(names, ", ")));
}

class CallReader {
 public:
  explicit CallReader(int ranks) : ranks_(ranks) {}

  FileCall read(const Json& entry, int rank) {
    if (!entry.IsObject()) {
      throw InputError(R"(it is no object; write {"collective": ..., "dtype": ..., "count": ...})");
    }
    note_other_keys(entry, {"collective", "dtype", "count", "group", "peer", "root", "op", "kind",
                            "with_previous"});
    FileCall call{{choice_in("collective", required(entry, "collective"), CollectiveId::recv,
                             [](CollectiveId id) { return describe(id).name; }),
                   read_dtype(required(entry, "dtype"))}};
    Operation& operation = call.operation;
    const Collective& collective = describe(operation.collective);
    if (collective.has_peer) {
      read_peer(entry, rank, call);
    } else {
      read_group(entry, rank, operation);
    }
    if (const Json* const op = given(entry, "op"); op != nullptr && collective.reduces) {
      operation.reduction =
          choice_in("op", *op, Reduction::avg, [](Reduction each) { return name_of(each); });
    }
    operation.size = read_count(required(entry, "count"), collective, operation.group_size(ranks_));
    if (const Json* const kind = given(entry, "kind")) {
      call.kind = as_name_part(std::string(string_of(*kind)), "");
      if (call.kind.empty()) {
        refuse_value("kind", *kind, R"(a short name such as "tp")");
      }
    }
    return call;
  }

  // Refuses a repeated key, since only the first would be read.
  void note_other_keys(const Json& object, std::initializer_list<std::string_view> known) {
    for (const auto& member : members_of(object)) {
      const std::string_view key = string_of(member.name);
      if (std::ranges::count(known, key) == 0) {
        ignored_keys.insert(quote(key));
      } else if (find_member(object, key) != &member.value) {
        throw InputError(fmt::format("it has the key {} twice; keep one", quote(key)));
      }
    }
  }

  std::set<std::string> ignored_keys;

 private:
  int rank_in(std::string_view key, const Json& value) const {
    return static_cast<int>(number_in(key, value, 0, static_cast<std::uint64_t>(ranks_) - 1));
  }

  static DType read_dtype(const Json& value) {
    const std::string_view name = string_of(value);
    if (const auto dtype =
            find_dtype(name.substr(name.starts_with("torch.") ? name.find('.') + 1 : 0))) {
      return *dtype;
    }
    refuse_value("dtype", value, "a type that -d takes, such as bfloat16");
  }

  static TensorSize read_count(const Json& value, const Collective& collective, int ranks) {
    const auto count_in = [](const Json& each) {
      return number_in("count", each, 0, kMaxLayoutBytes / kMaxRanks);
    };
    const auto members = static_cast<std::size_t>(ranks);
    if (!value.IsArray() || !(collective.takes_matrix || collective.takes_uneven)) {
      return collective.takes_matrix ? TensorSize::uneven(std::vector(members, count_in(value)))
                                     : count_in(value);
    }
    if (value.Size() != members) {
      refuse_value("count", value,
                   fmt::format("one count for each of the group's {}", count_of(members, "rank")));
    }
    std::vector<std::uint64_t> counts(members);
    std::transform(value.Begin(), value.End(), counts.begin(), count_in);
    return TensorSize::uneven(counts);
  }

  void read_peer(const Json& entry, int rank, FileCall& call) const {
    call.operation.root = rank_in("peer", required(entry, "peer"));
    if (call.operation.root == rank) {
      throw InputError(R"(its "peer" is its own rank; name another)");
    }
    if (const Json* const joins = given(entry, "with_previous")) {
      if (!joins->IsBool()) {
        refuse_value("with_previous", *joins, "true or false");
      }
      call.with_previous = joins->GetBool();
    }
  }

  void read_group(const Json& entry, int rank, Operation& operation) {
    if (const Json* const list = given(entry, "group")) {
      std::vector<int> group;
      for (rapidjson::SizeType place = 0; list->IsArray() && place < list->Size(); ++place) {
        group.push_back(rank_in("group", (*list)[place]));
      }
      const auto known = groups_.try_emplace(group);
      if (std::ranges::count(group, rank) != 1 ||
          (known.second && std::set(group.begin(), group.end()).size() < group.size())) {
        refuse_value("group", *list,
                     fmt::format("a list of different ranks that includes {}", rank));
      }
      if (known.second && (std::ssize(group) < ranks_ || !std::ranges::is_sorted(group))) {
        known.first->second = std::make_shared<const std::vector<int>>(group);
      }
      operation.group = known.first->second;
    }
    const Json* const root = given(entry, given(entry, "root") != nullptr ? "root" : "peer");
    if (root != nullptr && describe(operation.collective).rooted) {
      const Member place = operation.place_of({rank_in("root", *root), ranks_});
      if (place.rank == place.ranks) {
        refuse_value("root", *root, "a rank of its group");
      }
      operation.root = place.rank;
    }
  }

  int ranks_;
  // Equal groups share one list. That of all the ranks in order is null, as in an Operation.
  std::map<std::vector<int>, std::shared_ptr<const std::vector<int>>> groups_;
};

std::string call_line(const FileCall& call, const std::vector<int>& all_ranks) {
  const Operation& operation = call.operation;
  const Collective& collective = describe(operation.collective);
  const std::vector<int>& group = operation.group ? *operation.group : all_ranks;
  std::string line =
      fmt::format(R"(  {{"collective": "{}", "dtype": "{}", "count": {}, )", collective.name,
                  info(operation.dtype).name,
                  operation.size.is_uneven() ? fmt::format("{}", operation.size.shards())
                                             : std::to_string(operation.size.largest()));
  line += collective.has_peer ? fmt::format(R"("peer": {})", operation.root)
                              : fmt::format(R"("group": {})", group);
  if (collective.rooted) {
    line += fmt::format(R"(, "root": {})", group.at(static_cast<std::size_t>(operation.root)));
  }
  if (operation.reduction != Reduction::sum) {
    line += fmt::format(R"(, "op": "{}")", name_of(operation.reduction));
  }
  if (!call.kind.empty()) {
    line += R"(, "kind": )" + json_text(Json(rapidjson::StringRef(call.kind)));
  }
  return line + (call.with_previous ? fmt::format(R"(, "with_previous": {}}})", *call.with_previous)
                                    : "}");
}

}  // namespace

StepFile parse_step_file(std::string_view text, std::vector<std::string>& notes) {
  const JsonDocument document = parse_json(text);
  StepFile file{static_cast<int>(number_in("ranks", required(document, "ranks"), 1, kMaxRanks))};
  CallReader reader(file.ranks);
  reader.note_other_keys(document, {"ranks", "calls"});
  const Json& calls = required(document, "calls");
  if (!calls.IsObject()) {
    refuse_value("calls", calls, R"(an object with a list for each rank, as in {"0": [...]})");
  }
  for (const auto& member : members_of(calls)) {
    const std::uint64_t number = parse_digits(string_of(member.name)).value_or(kMaxRanks);
    const auto rank = static_cast<int>(std::min(number, kMaxRanks));
    if (rank >= file.ranks || file.calls.contains(rank) || !member.value.IsArray()) {
      refuse_value(
          "calls", member.name,
          fmt::format("each rank from 0 to {} once, with a list of calls", file.ranks - 1));
    }
    std::vector<FileCall>& own = file.calls[rank];
    for (const Json& entry : member.value.GetArray()) {
      try {
        own.push_back(reader.read(entry, rank));
      } catch (const InputError& error) {
        throw InputError(fmt::format("call {} of rank {}: {}", own.size() + 1, rank, error.what()));
      }
    }
  }
  if (!reader.ignored_keys.empty()) {
    notes.push_back(fmt::format("these keys of the step file are ignored: {:.200}",
                                fmt::format("{}", fmt::join(reader.ignored_keys, ", "))));
  }
  return file;
}

std::string step_file_text(const StepFile& file) {
  std::vector<int> all_ranks(static_cast<std::size_t>(file.ranks));
  std::iota(all_ranks.begin(), all_ranks.end(), 0);
  std::vector<std::string> lists;
  for (const auto& rank : file.calls) {
    std::vector<std::string> lines;
    for (const FileCall& call : rank.second) {
      lines.push_back(call_line(call, all_ranks));
    }
    lists.push_back(fmt::format(" \"{}\": [\n{}]", rank.first, fmt::join(lines, ",\n")));
  }
  return fmt::format("{{\"ranks\": {}, \"calls\": {{\n{}}}}}\n", file.ranks,
                     fmt::join(lists, ",\n"));
}

TrainingStep read_step(const std::string& path, const std::string& text, int ranks,
                       std::vector<std::string>& notes) {
  try {
    const StepFile file = parse_step_file(text, notes);
    TrainingStep step = match_calls(file);
    if (file.ranks != ranks) {
      throw InputError(fmt::format("it is a step of {0}, and this run has {1}; start {0}",
                                   count_of(static_cast<std::uint64_t>(file.ranks), "rank"),
                                   ranks));
    }
    return step;
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot run the step file {}: {}", quote(path), error.what()));
  }
}

}  // namespace collbench
