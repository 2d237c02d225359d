#include "collbench/sources/steps/step_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collbench/base/json_field.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"

namespace collbench {
namespace {

class CallReader {
 public:
  explicit CallReader(int ranks) : ranks_(ranks) {}

  FileCall read(const JsonField& entry, int rank) {
    note_other_keys(entry, {"collective", "dtype", "count", "group", "peer", "root", "op", "kind",
                            "with_previous"});
    FileCall call{{static_cast<CollectiveId>(entry["collective"].choice(collective_names_)),
                   read_dtype(entry["dtype"].required())}};
    Operation& operation = call.operation;
    const Collective& collective = describe(operation.collective);
    if (collective.has_peer) {
      read_peer(entry, rank, call);
    } else {
      read_group(entry, rank, operation);
    }
    if (entry["op"] && collective.reduces) {
      operation.reduction = kReductions.at(entry["op"].choice(kReductionNames));
    }
    operation.size = read_count(entry["count"], collective, operation.group_size(ranks_));
    call.kind = as_name_part(entry["kind"].text(), "");
    entry["kind"].require(!entry["kind"] || !call.kind.empty(), R"(a short name such as "tp")");
    return call;
  }

  // Refuses a repeated key, since only the last would be read.
  void note_other_keys(const JsonField& object, std::initializer_list<std::string_view> known) {
    const std::vector<JsonField> members = object.members();
    for (const JsonField& member : members) {
      if (std::ranges::count(known, member.key()) == 0) {
        ignored_keys.insert(quote(member.key()));
      } else if (std::ranges::count(members, member.key(), &JsonField::key) > 1) {
        throw InputError("it has the key {} twice; keep one", quote(member.key()));
      }
    }
  }

  std::set<std::string> ignored_keys;

 private:
  int rank_in(const JsonField& field) const {
    return static_cast<int>(field.whole_number(0, static_cast<std::uint64_t>(ranks_) - 1));
  }

  static DType read_dtype(const JsonField& field) {
    const std::string name = field.text();
    const auto dtype = find_dtype(name.substr(name.starts_with("torch.") ? name.find('.') + 1 : 0));
    field.require(dtype.has_value(), "a type that -d takes, such as bfloat16");
    return dtype.value();
  }

  static TensorSize read_count(const JsonField& field, const Collective& collective, int ranks) {
    const auto count_in = [](const JsonField& each) {
      return each.whole_number(0, kMaxLayoutBytes / kMaxRanks);
    };
    const auto members = static_cast<std::size_t>(ranks);
    if (!field.is_list() || !(collective.takes_matrix || collective.takes_uneven)) {
      return collective.takes_matrix ? TensorSize::uneven(std::vector(members, count_in(field)))
                                     : count_in(field);
    }
    field.require(field.items().size() == members,
                  "one count for each of the group's " + count_of(members, "rank"));
    return TensorSize::uneven(field.each(count_in));
  }

  void read_peer(const JsonField& entry, int rank, FileCall& call) const {
    call.operation.root = rank_in(entry["peer"]);
    entry["peer"].require(call.operation.root != rank, "a rank other than its own");
    if (const JsonField joins = entry["with_previous"]) {
      call.with_previous = joins.flag();
    }
  }

  void read_group(const JsonField& entry, int rank, Operation& operation) {
    if (const JsonField list = entry["group"]) {
      const auto group = list.each([&](const JsonField& each) { return rank_in(each); });
      const auto [known, is_new] = groups_.try_emplace(group);
      list.require(std::ranges::count(group, rank) == 1 &&
                       (!is_new || std::set(group.begin(), group.end()).size() == group.size()),
                   fmt::format("a list of different ranks that includes {}", rank));
      if (is_new && (std::ssize(group) < ranks_ || !std::ranges::is_sorted(group))) {
        known->second = std::make_shared<const std::vector<int>>(group);
      }
      operation.group = known->second;
    }
    const JsonField root = entry[entry["root"] ? "root" : "peer"];
    if (root && describe(operation.collective).rooted) {
      const Member place = operation.place_of({rank_in(root), ranks_});
      root.require(place.rank < place.ranks, "a rank of its group");
      operation.root = place.rank;
    }
  }

  int ranks_;
  std::vector<std::string_view> collective_names_ = mapped(calls_of_a_step(), &Collective::name);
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
  const JsonField top(document);
  StepFile file{static_cast<int>(top["ranks"].whole_number(1, kMaxRanks))};
  CallReader reader(file.ranks);
  reader.note_other_keys(top, {"ranks", "calls"});
  for (const JsonField& list : top["calls"].members()) {
    const auto rank =
        static_cast<int>(std::min(parse_digits(list.key()).value_or(kMaxRanks), kMaxRanks));
    if (rank >= file.ranks || file.calls.contains(rank)) {
      throw InputError(
          "its 'calls' has {}; write each rank from 0 to {} once, with a list of calls",
          quote(list.key()), file.ranks - 1);
    }
    std::vector<FileCall>& own = file.calls[rank];
    for (const JsonField& entry : list.required().items()) {
      try {
        own.push_back(reader.read(entry, rank));
      } catch (const InputError& error) {
        throw InputError("call {} of rank {}: {}", own.size() + 1, rank, error.what());
      }
    }
  }
  if (!reader.ignored_keys.empty()) {
    notes.push_back(fmt::format("these keys of the step file are ignored: {:.200}",
                                joined(reader.ignored_keys)));
  }
  return file;
}

std::string step_file_text(const StepFile& file) {
  const std::vector<int> all_ranks = numbers_below(file.ranks);
  const auto lists = mapped(file.calls, [&](const auto& rank) {
    const auto lines =
        mapped(rank.second, [&](const FileCall& call) { return call_line(call, all_ranks); });
    return fmt::format(" \"{}\": [\n{}]", rank.first, fmt::join(lines, ",\n"));
  });
  return fmt::format("{{\"ranks\": {}, \"calls\": {{\n{}}}}}\n", file.ranks,
                     fmt::join(lists, ",\n"));
}

TrainingStep read_step(const std::string& path, const std::string& text, int ranks,
                       std::vector<std::string>& notes) {
  try {
    const StepFile file = parse_step_file(text, notes);
    TrainingStep step = match_calls(file);
    if (file.ranks != ranks) {
      throw InputError("it is a step of {0}, and this run has {1}; start {0}",
                       count_of(file.ranks, "rank"), ranks);
    }
    return step;
  } catch (const InputError& error) {
    throw InputError("cannot run the step file {}: {}", quote(path), error.what());
  }
}

}  // namespace collbench
