#include "collbench/backends/timeline/timeline.hpp"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <array>
#include <vector>

namespace collbench {
namespace {

// In the order of Phase.
constexpr std::array kPhaseNames{"allocate",   "construct", "warmup",   "measure",       "repeat",
                                 "launch",     "wait",      "validate", "pack",          "unpack",
                                 "copy-share", "per-rank",  "compute",  "library-choice"};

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
struct Timeline::Domain {
  auto registered(const char* text) const { return nvtxDomainRegisterStringA(handle.get(), text); }
  std::unique_ptr<nvtxDomainRegistration, void (*)(nvtxDomainHandle_t)> handle{
      nvtxDomainCreateA("collbench"), nvtxDomainDestroy};
  std::vector<nvtxStringHandle_t> phases;
};

bool Timeline::has_nvtx() {
  return true;
}

Timeline::Timeline(int rank) : domain_(std::make_unique<Domain>()) {
  nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), fmt::format("rank {}", rank).c_str());
  for (const char* name : kPhaseNames) {
    domain_->phases.push_back(domain_->registered(name));
  }
}

Timeline::~Timeline() = default;

Timeline::Range Timeline::range(Phase phase, std::optional<std::uint64_t> payload) const {
  const auto event = attributes_of(domain_->phases[static_cast<std::size_t>(phase)], payload);
  nvtxDomainRangePushEx(domain_->handle.get(), &event);
  return Range(*this);
}

Timeline::Range Timeline::case_range(const std::string& name, std::uint64_t bytes) const {
  const std::string text = fmt::format("case {} bytes:{}", name, bytes);
  const auto event = attributes_of(domain_->registered(text.c_str()), bytes);
  nvtxDomainRangePushEx(domain_->handle.get(), &event);
  return Range(*this);
}

void Timeline::mark(const std::string& text) const {
  const auto event = attributes_of(domain_->registered(text.c_str()), {});
  nvtxDomainMarkEx(domain_->handle.get(), &event);
}

void Timeline::close_range() const {
  nvtxDomainRangePop(domain_->handle.get());
}

}  // namespace collbench
