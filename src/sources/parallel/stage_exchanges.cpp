#include "collbench/sources/parallel/stage_exchanges.hpp"

#include <utility>

namespace collbench {

void StageExchanges::run(RankSchedule& schedule, int messages) {
  if (messages == 0) {
    return;
  }
  const auto [known, is_new] = passes_.try_emplace(messages, schedule.passes.size());
  if (is_new) {
    Communication batch{Parallelism::pp};
    for (const StageMessage each : order_) {
      const bool sends = each == kSendActivation || each == kSendGradient;
      const int stages_on = each == kSendActivation || each == kReceiveGradient ? 1 : job_.pp - 1;
      if ((messages & each) != 0) {
        batch.operations.push_back(
            message(sends ? CollectiveId::send : CollectiveId::recv, job_.dtype, count_,
                    (rank_ + stages_on * job_.ranks_in_a_stage()) % job_.ranks()));
      }
    }
    Pass pass;
    pass.start(std::move(batch));
    pass.await();
    schedule.add(std::move(pass));
  }
  schedule.order.push_back(known->second);
}

}  // namespace collbench
