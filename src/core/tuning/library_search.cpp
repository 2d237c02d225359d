#include "collbench/core/tuning/library_search.hpp"

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

LibraryChoice choice_of(const Candidate& candidate) {
  return choice_for(candidate.spec->library, {}, 0);
}

LibraryChoice winner_of(const Field& field) {
  return field.entries.empty() ? LibraryChoice() : choice_of(*field.entries[0][0].candidate);
}

LibraryChoice with_ctas(LibraryChoice choice, const std::string& ctas) {
  choice.ctas = ctas;
  return choice;
}

// What is to blame for wrong data under a choice. A protocol rests on guarantees of the hardware,
// so if it fails with one algorithm at one size, it may only have been lucky with the others.
LibraryChoice suspect_in(const LibraryChoice& choice) {
  return !choice.protocol.empty()    ? LibraryChoice{.protocol = choice.protocol}
         : !choice.algorithm.empty() ? LibraryChoice{.algorithm = choice.algorithm}
                                     : choice;
}

bool includes(const LibraryChoice& choice, const LibraryChoice& part) {
  return std::ranges::all_of(kLibraryAxes, [&](const LibraryAxis& axis) {
    return (part.*axis.member).empty() || part.*axis.member == choice.*axis.member;
  });
}

}  // namespace

Case forced_to(Case spec, const LibraryChoice& choice, const Backend& backend) {
  spec.force(choice);
  spec.skip_reason =
      backend.why_unsupported(plan_to_screen(spec, workload_of(spec), backend.buffer_rules()));
  return spec;
}

std::optional<LibraryChoice> spelled_out(LibraryChoice choice, std::span<const LibraryUse> uses) {
  if (!uses.empty()) {
    choice = with_ctas(uses.front().choice, choice.ctas);
  }
  return choice.algorithm.empty() || choice.protocol.empty() ? std::nullopt : std::optional(choice);
}

Candidate* LibrarySearch::candidate(const SizeToTune& size, const LibraryChoice& choice) {
  const auto key = std::pair(&size, choice);
  if (!candidates_.contains(key)) {
    Case& spec = cases_.emplace_back(forced_to(size.spec, choice, backend_));
    if (std::ranges::any_of(banned_, [&](const auto& part) { return includes(choice, part); })) {
      spec.skip_reason =
          "it gave wrong data, or shares its protocol or algorithm with one that did";
    }
    candidates_.emplace(key, Candidate(&spec));
  }
  return &candidates_.at(key);
}

void LibrarySearch::note_outcomes() {
  for (const auto& each : candidates_) {
    const CaseRecord& record = each.second.record;
    const LibraryChoice& choice = each.first.second;
    if (record.failure.wrong > 0 && !choice.is_default() &&
        std::ranges::count(banned_, suspect_in(choice)) == 0) {
      banned_.push_back(suspect_in(choice));
      with_wrong_data_.push_back(record);
    } else if (record.is_ok()) {
      tried_.insert(choice);
    } else if (record.failure.wrong == 0 &&
               std::ranges::count(left_out_, choice, &LeftOutChoice::choice) == 0) {
      left_out_.push_back({choice, record.failure.reason});
    }
  }
}

LibraryWinners LibrarySearch::race_algorithms(std::span<const SizeToTune> sizes,
                                              const LibrarySpace& space) {
  candidates_.clear();
  LibraryWinners winners{std::vector<LibraryChoice>(sizes.size())};
  for (const auto& [function, own] : space.functions) {
    std::vector<std::size_t> numbers = numbers_below(sizes.size());
    const std::string& name = function;
    std::erase_if(numbers, [&](std::size_t each) { return sizes[each].kind.function != name; });
    // A field for each size, and a last one for all of them together.
    std::vector<Field> fields(numbers.size() + 1);
    for (const LibraryChoice& choice :
         numbers.empty() ? std::vector<LibraryChoice>() : own.choices) {
      Entry for_all;
      for (const std::size_t number : numbers) {
        const WeightedCandidate part{candidate(sizes[number], choice), sizes[number].calls, number};
        fields[for_all.size()].entries.push_back({part});
        for_all.push_back(part);
      }
      if (choice.algorithm.empty() ||
          std::ranges::count(own.safe_for_a_job, choice.algorithm) > 0) {
        fields.back().entries.push_back(std::move(for_all));
      }
    }
    race(runner_, fields, schedule_);
    for (std::size_t place = 0; place < numbers.size(); ++place) {
      winners.of_sizes[numbers[place]] = winner_of(fields[place]);
    }
    winners.of_functions[function] = winner_of(fields.back());
  }
  note_outcomes();
  return winners;
}

LibraryChoice LibrarySearch::race_alone(const std::function<Field()>& make_field) {
  candidates_.clear();
  Field field = make_field();
  race(runner_, {&field, 1}, schedule_);
  note_outcomes();
  return winner_of(field);
}

// The counts are tried only with the winners, and for one size at a time, because each choice takes
// communicators of its own.
void LibrarySearch::race_ctas(std::span<const SizeToTune> sizes, const LibrarySpace& space,
                              LibraryWinners& winners) {
  const auto uses = mapped(numbers_below(sizes.size()), [&](std::size_t number) {
    return candidate(sizes[number], winners.of_sizes[number])->record.library_uses;
  });
  for (std::size_t number = 0; space.takes_table && number < sizes.size(); ++number) {
    winners.of_sizes[number] = race_alone([&] {
      Field field{{{{candidate(sizes[number], winners.of_sizes[number])}}}};
      const LibraryChoice used = uses[number].empty() ? LibraryChoice() : uses[number][0].choice;
      // A tuner can lower the number of channels, but not raise it above the communicator's.
      for (const std::string& ctas : space.ctas) {
        if (parse_digits(ctas) < parse_digits(used.ctas)) {
          field.entries.push_back({{candidate(sizes[number], with_ctas(used, ctas))}});
        }
      }
      return field;
    });
  }
  std::vector<std::string> counts{""};
  append(counts, space.ctas);
  const auto entry_for = [&](const std::string& ctas) {
    return mapped(numbers_below(sizes.size()), [&](std::size_t number) {
      const SizeToTune& size = sizes[number];
      const LibraryChoice choice = with_ctas(winners.of_functions[size.kind.function], ctas);
      return WeightedCandidate{candidate(size, choice), size.calls, number};
    });
  };
  const LibraryChoice for_all = race_alone([&] { return Field{mapped(counts, entry_for)}; });
  for (auto& function : winners.of_functions) {
    function.second.ctas = for_all.ctas;
  }
}

LibraryWinners LibrarySearch::run(std::span<const SizeToTune> sizes, const LibrarySpace& space) {
  while (true) {
    const std::size_t bans = banned_.size();
    LibraryWinners winners = race_algorithms(sizes, space);
    if (banned_.size() == bans && !space.ctas.empty()) {
      race_ctas(sizes, space, winners);
    }
    if (banned_.size() == bans) {
      return winners;
    }
  }
}

}  // namespace collbench
