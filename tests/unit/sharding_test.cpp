#include "collbench/sources/models/sharding.hpp"

#include <gmock/gmock.h>

#include "collbench/core/plan/step_plan.hpp"
#include "collbench/core/plan/step_script.hpp"
#include "collbench/sources/models/presets.hpp"
#include "property.hpp"

namespace collbench {
namespace {

Model model_with(const std::vector<std::string>& names) {
  Model model;
  for (const std::string& name : names) {
    model.add(name, {1});
  }
  return model;
}

std::string units_in(const Model& model) {
  std::string text;
  for (const ModelUnit& unit : units_of(model)) {
    text += unit.name + "=" + std::to_string(unit.tensors.size()) + " ";
  }
  return text;
}

Model any_model() {
  Model model;
  for (int tensor = any_in(1, 30); tensor > 0; --tensor) {
    Shape shape(any_in<std::size_t>(0, 3));
    for (std::uint64_t& dimension : shape) {
      dimension = any_in<std::uint64_t>(model.elements == 0 ? 1 : 0, 90);
    }
    const std::string block = any_in(0, 3) == 0 ? "" : "h." + std::to_string(tensor / 4) + ".mlp.";
    model.add(block + "w" + std::to_string(tensor), shape);
  }
  return model;
}

Sharding any_sharding() {
  return {static_cast<Scheme>(any_in(0, 4)), any_in(1, 9), DType::float32,
          any_in<std::uint64_t>(1, 100'000)};
}

TEST(Units, AreTheMembersOfNumberedLists) {
  EXPECT_EQ(units_in(model_with({"embed", "h.0.a.w", "h.0.b.w", "h.10.a.w", "norm"})),
            "root=2 h.0=2 h.10=1 ");
  EXPECT_EQ(units_in(model_with({"enc.0.l.0.w", "enc.1.l.0.w", "dec.0.l.w", "dec.1.l.w"})),
            "root=0 enc.0=1 enc.1=1 dec.0=1 dec.1=1 ");
  EXPECT_EQ(units_in(model_with({"0.weight", "2.weight"})), "root=0 0=1 2=1 ");
  EXPECT_EQ(units_in(model_with({"w1", "w2", "list.7"})), "root=3 ");
}

TEST(Units, LeaveASequentialHeadAndALoneMemberInTheRoot) {
  EXPECT_EQ(units_in(model_with({"h.0.a.w", "head.0.w", "head.2.w"})), "root=2 h.0=1 ");
  EXPECT_EQ(units_in(model_with({"h.0.a.w", "h.1.a.w", "mtp.0.a.w"})), "root=1 h.0=1 h.1=1 ");
}

TEST(Sharding, PadsWhatEachFrameworkPads) {
  Model model;
  model.add("w", {10, 7});
  model.add("scalar", {});
  const auto sizes = [&](Scheme scheme) {
    return format_sizes(layouts_of(model, {scheme, 4}).at(0).sizes);
  };
  EXPECT_EQ(sizes(Scheme::zero3), "18,1");
  EXPECT_EQ(sizes(Scheme::fsdp1), "18");
  EXPECT_EQ(sizes(Scheme::fsdp2), "21,1");
  EXPECT_EQ(sizes(Scheme::ddp), "71");
  EXPECT_EQ(sizes(Scheme::none), "70,1");
}

RC_GTEST_PROP(Sharding, ModelsSurviveTheTripToOtherRanks, ()) {
  const Model model = any_model();
  const Model again = decode_model(encode_model(model));
  RC_ASSERT(again.tensors.size() == model.tensors.size());
  for (std::size_t tensor = 0; tensor < model.tensors.size(); ++tensor) {
    RC_ASSERT(again.tensors[tensor].name == model.tensors[tensor].name);
    RC_ASSERT(again.tensors[tensor].shape == model.tensors[tensor].shape);
  }
}

RC_GTEST_PROP(Actions, ReduceEachShardOnceAndSpendAllTheirCompute, ()) {
  const Model model = any_model();
  const Sharding sharding = any_sharding();
  std::uint64_t held = 0;
  for (const Layout& layout : layouts_of(model, sharding)) {
    for (const TensorSize& size : layout.sizes) {
      held += size.largest();
    }
  }
  const TrainingStep step = step_of(model, sharding);
  std::uint64_t reduced = 0;
  for (const Operation& call : step.calls()) {
    reduced += describe(call.collective).reduces ? call.size.largest() : 0;
  }
  RC_ASSERT(reduced == held);

  const auto slices = any_in<std::uint64_t>(1, 1000);
  for (const bool communicates : {true, false}) {
    std::uint64_t planned = 0;
    for (const Instruction& instruction :
         make_step_plan(step, {communicates, slices}, {0, sharding.ranks}, {}).script) {
      planned +=
          std::holds_alternative<Compute>(instruction) ? std::get<Compute>(instruction).slices : 0;
    }
    RC_ASSERT(planned == slices);
  }
}

RC_GTEST_PROP(Actions, ScriptsIssueTheCallsInOrderOnEveryRank, ()) {
  const Sharding sharding = any_sharding();
  const TrainingStep step = step_of(any_model(), sharding);
  const Plan plan = make_step_plan(step, {true, any_in<std::uint64_t>(0, 1) * 500},
                                   {any_in(0, sharding.ranks - 1), sharding.ranks}, {});
  const std::vector<Operation> calls = step.calls();
  auto next = calls.begin();
  for (const Instruction& instruction : plan.script) {
    const ActionRange actions = std::holds_alternative<Issue>(instruction)
                                    ? std::get<Issue>(instruction).actions
                                    : ActionRange();
    for (std::size_t number = actions.first; number < actions.end; ++number) {
      if (const auto* const launch = std::get_if<Launch>(&plan.actions[number].work)) {
        const Operation& issued = launch->calls.at(0).operation;
        RC_ASSERT(next != calls.end() && issued.collective == next->collective);
        RC_ASSERT(issued.size == next++->size);
      }
    }
  }
  RC_ASSERT(next == calls.end());
  RC_ASSERT(plan.marks == (plan.computes ? 0 : marked_work(step, 0).size()));
}

TEST(Actions, NeedOnlyTheMemoryOfTheirLargestUnit) {
  const Model model = preset_model("llama3-70b").value();
  const Plan plan = make_step_plan(step_of(model, {Scheme::fsdp2, 8}), {}, {0, 8}, {});
  // The root's embeddings, head and norm: its shard, the staging area and the whole.
  constexpr std::uint64_t kRootBytes = 2 * (2 * 128256ULL * 8192 + 8192);
  EXPECT_EQ(memory_bytes(plan), kRootBytes / 8 + 2 * kRootBytes);
  EXPECT_EQ(plan.parts.size(), 4);
}

}  // namespace
}  // namespace collbench
