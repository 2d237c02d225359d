#pragma once

#include <set>
#include <utility>
#include <vector>

#include "collbench/backends/nccl/cuda_handles.hpp"
#include "collbench/backends/nccl/library.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// A collective that is made of sends and receives, or a lone one of those; and its root or peer.
using Exchange = std::pair<CollectiveId, int>;

using SharedStream = std::shared_ptr<Stream::element_type>;

// A communicator and the stream that it runs on. NCCL serialises the streams that share a
// communicator, so each stream has its own. Communicators may share a stream.
class NcclLane {
 public:
  // Collective over the lane's ranks.
  NcclLane(const NcclLibrary& nccl, const Group& group, Lane lane, SharedStream stream,
           bool is_observed);
  NcclLane(const NcclLane&) = delete;
  NcclLane& operator=(const NcclLane&) = delete;
  // Waits for every graph that captured the communicator to be destroyed.
  ~NcclLane();

  const Lane& lane() const { return lane_; }
  const SharedStream& shared_stream() const { return stream_; }
  cudaStream_t stream() const { return stream_.get(); }
  ncclComm_t communicator() const { return comm_; }

  // Collective.
  void renew_communicator();

  void enqueue(const Launch& launch, const Storage& storage) const;

  // Holds back this lane's later work until all that `other` has been given so far is done.
  void wait_for(const NcclLane& other) const;

  // Throws LibraryError if NCCL has hit an error in the background, such as a lost peer.
  void check_async_error() const;

  std::set<Exchange> exchanges;  // The exchanges whose peers are already connected.

 private:
  void connect();

  const NcclLibrary& nccl_;
  const Group& group_;
  Lane lane_;
  SharedStream stream_;
  bool is_observed_;
  Event progress_ = make_event(cudaEventDisableTiming);
  ncclComm_t comm_ = nullptr;
};

// Returns when the first lane's stream is idle. Throws LibraryError if any of the lanes fails.
void wait_until_idle(const std::vector<const NcclLane*>& lanes);

}  // namespace collbench
