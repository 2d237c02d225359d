// --algo, --proto and --ctas: as axes of the cases, and as the space of a search.

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using AxisValues = std::array<std::vector<std::string>, kLibraryAxes.size()>;

std::vector<LibraryChoice> choices_from(const AxisValues& values) {
  std::vector<LibraryChoice> choices(1);
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    std::vector<LibraryChoice> longer;
    for (const LibraryChoice& choice : choices) {
      for (const std::string& value :
           values.at(axis).empty() ? std::vector{std::string()} : values.at(axis)) {
        longer.emplace_back(choice).*kLibraryAxes.at(axis).member = value;
      }
    }
    choices = std::move(longer);
  }
  return choices;
}

// `all` stands for the default, and for what any of the case's calls is offered.
AxisValues values_for(const Case& spec, const Request& request, const LibraryControls& controls) {
  std::vector<Operation> calls = workload_of(spec).operations;
  append(calls, mapped(training_step_of(spec).rows, &StepRow::call));
  std::set<std::string> functions;
  for (const Operation& call : calls) {
    functions.insert(controls.kind_of(call).function);
  }
  AxisValues values;
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    values.at(axis) = request.library.at(axis).values;
    for (const std::string& function :
         request.library.at(axis).all ? functions : std::set<std::string>()) {
      append_new(values.at(axis), controls.offer(function).axes.at(axis).values);
    }
  }
  return values;
}

std::vector<std::string> values_to_search(const Selection<std::string>& given,
                                          const AxisOffer& offered) {
  std::vector<std::string> values =
      given.values.empty() ? std::vector{std::string()} : given.values;
  if (given.all || (given.values.empty() && offered.set_by.empty())) {
    append_new(values, offered.values);
  }
  return values;
}

}  // namespace

std::vector<Case> with_library_choices(const std::vector<Case>& cases, const Request& request,
                                       const LibraryControls& controls) {
  std::vector<Case> all;
  for (Case spec : cases) {
    const std::vector<LibraryChoice> choices = choices_from(values_for(spec, request, controls));
    if (choices.size() == 1 && std::ranges::any_of(request.library, &Selection<std::string>::all)) {
      throw InputError(
          "there is no value to try; --proto and --ctas need NCCL, and --algo needs a collective "
          "on NCCL or on MPICH 4 or newer");
    }
    require_few_enough_cases(static_cast<double>(cases.size() * choices.size()));
    for (const LibraryChoice& choice : choices) {
      spec.force(choice);
      all.push_back(spec);
    }
  }
  return all;
}

LibrarySpace library_space(const SizesToTune& sizes, const Request& request, const Backend& backend,
                           std::vector<std::string>& notes) {
  LibrarySpace space{.takes_table = sizes.has_lone_calls};
  std::optional<std::string> obstacle;
  bool has_rival = false;
  for (const SizeToTune& size : sizes.sizes) {
    if (space.functions.contains(size.kind.function)) {
      continue;
    }
    const LibraryOffer offer = backend.controls().offer(size.kind.function);
    AxisValues values;
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      const Selection<std::string>& given = request.library.at(axis);
      const AxisOffer& offered = offer.axes.at(axis);
      values.at(axis) = values_to_search(given, offered);
      if (!offered.set_by.empty() && given.values.empty()) {
        obstacle = fmt::format("{} is set, so --{} is not searched; unset it, or give that option",
                               offered.set_by, kLibraryAxes.at(axis).key);
        add_once(notes, *obstacle);
      } else if (!offered.set_by.empty()) {
        add_once(notes, fmt::format("{} is set, and counts as the default", offered.set_by));
        space.takes_table = false;  // A tuner cannot choose what the job's own variable rules out.
      }
    }
    const auto can_run = [&](const LibraryChoice& choice) {
      const auto why = forced_to(size.spec, choice, backend).skip_reason;
      obstacle = obstacle ? obstacle : why;
      return !why && !choice.is_default();
    };
    const std::vector<std::string> ctas = std::exchange(values.back(), {});
    append_new(space.ctas, filtered(ctas, [&](auto& count) { return can_run({.ctas = count}); }));
    FunctionSpace& own =
        space.functions[size.kind.function] = {{LibraryChoice()}, offer.safe_for_a_job};
    append(own.choices, filtered(choices_from(values), can_run));
    // Such an algorithm can only go into a table, which must name its protocol too.
    std::erase_if(own.choices, [&](const LibraryChoice& choice) {
      return !choice.algorithm.empty() && choice.protocol.empty() && values[1].size() > 1 &&
             std::ranges::count(own.safe_for_a_job, choice.algorithm) == 0;
    });
    has_rival = has_rival || own.choices.size() > 1 || !space.ctas.empty();
    space.takes_table = space.takes_table && offer.takes_table;
  }
  if (!has_rival) {
    throw InputError("--tune-library has nothing to search: {}",
                     sizes.sizes.empty()
                         ? "no call has two ranks and any data; start it with mpirun -np N"
                         : obstacle.value_or("it needs NCCL, or a collective on MPICH 4 or newer"));
  }
  return space;
}

}  // namespace collbench
