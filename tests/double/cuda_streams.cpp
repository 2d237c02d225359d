// CUDA's stream, event and graph functions.

#include <algorithm>
#include "device.hpp"
#include "scenario.hpp"

using namespace gpu_double;

namespace {

template <typename Handle>
cudaError_t create(Handle** handle, Handle value) {
  ++current_device().other_handles;
  *handle = new Handle(std::move(value));
  return cudaSuccess;
}

template <typename Handle>
cudaError_t destroy(Handle* handle) {
  --device().other_handles;
  delete handle;
  return cudaSuccess;
}

// Waiting on a captured event is how a stream joins a capture, and how the origin gets it back.
cudaError_t wait_in_capture(cudaStream_t stream, const Marker& marker) {
  if (!marker.capture || marker.stream->capture != marker.capture ||
      (stream->capture && stream->capture != marker.capture)) {
    return cudaErrorStreamCaptureIsolation;
  }
  stream->capture = marker.capture;
  marker.capture->unjoined.insert(stream);
  if (marker.position == marker.stream->position) {
    marker.capture->unjoined.erase(marker.stream);
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned int flags, int priority) {
  trace("a stream of priority " + std::to_string(priority));
  require(flags == cudaStreamNonBlocking, "a stream would synchronise with the default stream");
  *stream = current_device().streams.emplace_back(new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  drain(stream);
  std::erase(device().streams, stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  require(!stream->capture, "a capturing stream was synchronised");
  synchronize(stream);
  require(!device().stalled, "cudaStreamSynchronize would never return");
  return cudaSuccess;
}

// Work is never finished the first time it is asked about.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  require(!stream->capture, "a capturing stream was queried");
  if (!stream->queue.empty() && ++stream->queries % 2 == 0) {
    synchronize(stream);
  }
  return stream->queue.empty() && !device().stalled ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int /*flags*/) {
  const std::shared_ptr<Marker> marker = event->marker;
  require(marker != nullptr, "waiting for an event that was never recorded does nothing");
  if (stream->capture || marker->capture) {
    return wait_in_capture(stream, *marker);
  }
  enqueue(stream, [marker, stream] {
    drain(marker->stream, marker.get());
    stream->clock_us() = std::max(stream->clock_us(), marker->reached_us.value_or(0));
  });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return create(event, {.timing = (flags & cudaEventDisableTiming) == 0});
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return destroy(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto marker = std::make_shared<Marker>(
      Marker{.stream = stream, .capture = stream->capture, .position = stream->position});
  event->marker = marker;
  if (!stream->capture) {
    enqueue(stream, [marker] { marker->reached_us = marker->stream->clock_us(); });
  }
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  for (cudaEvent_t event : {start, end}) {
    if (!event->timing || !event->marker || event->marker->capture) {
      return cudaErrorInvalidResourceHandle;
    }
    if (!event->marker->reached_us) {
      return cudaErrorNotReady;
    }
  }
  *milliseconds = static_cast<float>((*end->marker->reached_us - *start->marker->reached_us) / 1e3);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  require(mode == cudaStreamCaptureModeThreadLocal, "NCCL's threads break a global capture");
  require(!stream->capture, "a capture began inside another");
  stream->capture = std::make_shared<Capture>(Capture{.origin = stream});
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const std::shared_ptr<Capture> capture = stream->capture;
  require(capture && capture->origin == stream,
          "a capture ended on a stream that did not begin it");
  for (cudaStream_t each : device().streams) {
    each->capture.reset();
  }
  capture->unjoined.erase(stream);
  // Moved, or events that outlive the graph would keep its communicators in use.
  auto recording = std::move(capture->recording);
  return capture->unjoined.empty() ? create(graph, {std::move(recording)})
                                   : cudaErrorStreamCaptureUnjoined;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return destroy(graph);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return create(instance, {graph->recording});
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return destroy(instance);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  for (const Work& work : *instance->recording) {
    enqueue(stream, work);
  }
  return cudaSuccess;
}
