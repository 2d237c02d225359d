// Named in NVTX_INJECTION64_PATH, it stands in for a profiler. Each call becomes a line of
// tab-separated fields in $NVTX_RECORD.PID.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <fstream>
#include <string>

namespace {

std::ofstream& record() {
  static std::ofstream file(std::string(std::getenv("NVTX_RECORD")).append(".") +
                            std::to_string(getpid()));
  return file;
}

// A handle is the address of its text.
template <typename Handle>
Handle keep(const char* text) {
  static std::deque<std::string> texts;
  return reinterpret_cast<Handle>(texts.emplace_back(text).data());
}

const char* text_of(const void* handle) {
  return static_cast<const char*>(handle);
}

void write_event(const char* kind, nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  const bool registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  const bool has_payload = event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  record() << kind << '\t' << text_of(domain) << '\t'
           << (registered ? text_of(event->message.registered) : "unregistered") << '\t'
           << (has_payload ? std::to_string(event->payload.ullValue) : "") << std::endl;
}

nvtxDomainHandle_t create_domain(const char* name) {
  return keep<nvtxDomainHandle_t>(name);
}

nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const char* text) {
  return keep<nvtxStringHandle_t>(text);
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  write_event("push", domain, event);
  return 0;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  record() << "pop" << std::endl;
  return 0;
}

void mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  write_event("mark", domain, event);
}

void name_thread(std::uint32_t /*thread*/, const char* name) {
  record() << "thread\t" << name << std::endl;
}

void name_stream(void* /*stream*/, const char* name) {
  record() << "stream\t" << name << std::endl;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  const auto install = [&](NvtxCallbackModule module, int id, auto function) {
    NvtxFunctionTable table = nullptr;
    unsigned int size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, create_domain);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_string);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop);
  install(NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainMarkEx, mark);
  install(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_NameOsThreadA, name_thread);
  install(NVTX_CB_MODULE_CUDART, NVTX_CBID_CUDART_NameCudaStreamA, name_stream);
  return 1;
}
