#include "collbench/backends/timeline/timeline.hpp"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <array>
#include <optional>

namespace collbench {
namespace {

// In the order of Phase.
constexpr std::array kPhaseNames{"allocate",   "construct", "warmup",   "measure", "repeat",
                                 "launch",     "wait",      "validate", "pack",    "unpack",
                                 "copy-share", "per-rank",  "compute"};

nvtxEventAttributes_t attributes_of(nvtxStringHandle_t message,
                                    std::optional<std::uint64_t> payload) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = message;
  if (payload) {
    attributes.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    attributes.payload.ullValue = *payload;
  }
  return attributes;
}

}  // namespace

// Every message is a registered string: nsys starts a capture on no other kind.
class Timeline::Domain {
 public:
  Domain() : handle_(nvtxDomainCreateA("collbench")) {
    for (std::size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      phases_.at(phase) = intern(kPhaseNames.at(phase));
    }
  }
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;
  ~Domain() { nvtxDomainDestroy(handle_); }

  nvtxStringHandle_t intern(const char* text) const {
    return nvtxDomainRegisterStringA(handle_, text);
  }
  nvtxStringHandle_t name(Phase phase) const { return phases_.at(static_cast<std::size_t>(phase)); }
  void push(const nvtxEventAttributes_t& range) const { nvtxDomainRangePushEx(handle_, &range); }
  void pop() const { nvtxDomainRangePop(handle_); }
  void mark(const nvtxEventAttributes_t& event) const { nvtxDomainMarkEx(handle_, &event); }

 private:
  nvtxDomainHandle_t handle_;
  std::array<nvtxStringHandle_t, kPhaseNames.size()> phases_{};
};

bool Timeline::has_nvtx() {
  return true;
}

Timeline::Timeline(int rank) : domain_(std::make_unique<Domain>()) {
  nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), fmt::format("rank {}", rank).c_str());
}

Timeline::~Timeline() = default;

Timeline::Range Timeline::range(Phase phase) const {
  domain_->push(attributes_of(domain_->name(phase), std::nullopt));
  return Range(*this);
}

Timeline::Range Timeline::range(Phase phase, std::uint64_t payload) const {
  domain_->push(attributes_of(domain_->name(phase), payload));
  return Range(*this);
}

Timeline::Range Timeline::case_range(const std::string& name, std::uint64_t bytes) const {
  const std::string message = fmt::format("case {} bytes:{}", name, bytes);
  domain_->push(attributes_of(domain_->intern(message.c_str()), bytes));
  return Range(*this);
}

void Timeline::mark(const std::string& text) const {
  domain_->mark(attributes_of(domain_->intern(text.c_str()), std::nullopt));
}

void Timeline::close_range() const {
  domain_->pop();
}

}  // namespace collbench
