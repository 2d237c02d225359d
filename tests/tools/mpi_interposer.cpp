// Loaded with LD_PRELOAD, between a benchmark and MPI. It is steered by the environment:
//
//   SPY_LOG=PREFIX      write each collective as a line of PREFIX.RANK
//   SPY_RANK=R          the rank that the following apply to
//   SPY_DELAY_MS=T      sleep before each collective
//   SPY_FLIP=CALL:BYTE  flip a bit of the output of the CALLth blocking collective, from 1
//   SPY_FAIL=CALL       fail that blocking collective
//   SPY_SLOWER=CALL     apply the delay only from that collective on
//   SPY_UNTIL=CALL      and only up to that one
//   SPY_WHILE=FILE      and only while that file exists
//   SPY_WHILE_AUTO=NAME and only while that control variable of MPICH's is `auto`
//   SPY_AT=PLACE:WHAT   at `init`, at `finalize`, or before the PLACEth collective: `stop`, `kill`,
//                       `sleep` or `spin`. Rank `all` stands for every rank
//   SPY_CHAT=1          print to standard output as MPI starts
//   SPY_PROC=FOLDER     has stand-ins for /proc/self/cgroup and /proc/self/mountinfo
//   SPY_SYS=FOLDER      stands in for the NICs and PCI devices of /sys

#include <dlfcn.h>
#include <mpi.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace {

std::string setting(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// From the launcher, since MPI may not have started.
std::string own_rank() {
  return setting("PMI_RANK") + setting("OMPI_COMM_WORLD_RANK");
}

std::string own_setting(const char* name) {
  return setting("SPY_RANK") == own_rank() || setting("SPY_RANK") == "all" ? setting(name) : "";
}

void reach(const std::string& place) {
  const std::string fault = own_setting("SPY_AT");
  if (!fault.starts_with(place + ":")) {
    return;
  }
  if (fault.ends_with("stop") || fault.ends_with("kill")) {
    std::raise(fault.ends_with("stop") ? SIGSTOP : SIGKILL);
  }
  while (true) {
    fault.ends_with("spin") ? std::this_thread::yield()
                            : std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

bool is_auto(const std::string& variable) {
  int provided = 0;
  int index = 0;
  int elements = 0;
  MPI_T_cvar_handle handle{};
  int value = 0;
  MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided);
  MPI_T_cvar_get_index(variable.c_str(), &index);
  MPI_T_cvar_handle_alloc(index, nullptr, &handle, &elements);
  MPI_T_cvar_read(handle, &value);
  MPI_T_cvar_handle_free(&handle);
  return value == 0;
}

void before(const char* call, const void* send, int count, MPI_Datatype type) {
  if (const std::string prefix = setting("SPY_LOG"); !prefix.empty()) {
    static std::ofstream log(prefix + "." + own_rank());
    int element_bytes = 0;
    PMPI_Type_size(type, &element_bytes);
    log << call << ' ' << count << ' ' << element_bytes << (send == MPI_IN_PLACE ? " in" : " out")
        << std::endl;
  }
  static int collectives = 0;
  reach(std::to_string(++collectives));
  if (const std::string delay = own_setting("SPY_DELAY_MS");
      !delay.empty() && collectives >= std::atoi(setting("SPY_SLOWER").c_str()) &&
      (setting("SPY_UNTIL").empty() || collectives <= std::stoi(setting("SPY_UNTIL"))) &&
      (setting("SPY_WHILE").empty() || std::ifstream(setting("SPY_WHILE"))) &&
      (setting("SPY_WHILE_AUTO").empty() || is_auto(setting("SPY_WHILE_AUTO")))) {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
  }
}

int after(int status, void* receive) {
  static int calls = 0;
  const std::string call = std::to_string(++calls);
  if (const std::string flip = own_setting("SPY_FLIP"); flip.starts_with(call + ":")) {
    static_cast<unsigned char*>(receive)[std::stoul(flip.substr(call.size() + 1))] ^= 1U;
  }
  return own_setting("SPY_FAIL") == call ? MPI_ERR_OTHER : status;
}

}  // namespace

// The C++ library opens its file streams with one of these two.
extern "C" std::FILE* fopen64(const char* path, const char* mode) {
  std::string name = path;
  if (const std::string folder = setting("SPY_PROC");
      !folder.empty() && (name == "/proc/self/cgroup" || name == "/proc/self/mountinfo")) {
    name = folder + name.substr(name.rfind('/'));
  }
  if (name.starts_with("/sys/class/infiniband/") || name.starts_with("/sys/bus/pci/devices/")) {
    name = setting("SPY_SYS") + name;
  }
  return reinterpret_cast<decltype(&fopen64)>(dlsym(RTLD_NEXT, "fopen64"))(name.c_str(), mode);
}

extern "C" std::FILE* fopen(const char* path, const char* mode) {
  return fopen64(path, mode);
}

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  reach("init");
  if (std::getenv("SPY_CHAT") != nullptr) {
    std::puts("spy: hello");
  }
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Finalize() {
  reach("finalize");
  return PMPI_Finalize();
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  before("blocking", nullptr, count, type);
  return after(PMPI_Bcast(data, count, type, root, comm), data);
}

int MPI_Allgather(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                  int count, MPI_Datatype type, MPI_Comm comm) {
  before("blocking", send, count, type);
  return after(PMPI_Allgather(send, send_count, send_type, receive, count, type, comm), receive);
}

int MPI_Iallgather(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                   int count, MPI_Datatype type, MPI_Comm comm, MPI_Request* request) {
  before("nonblocking", send, count, type);
  return PMPI_Iallgather(send, send_count, send_type, receive, count, type, comm, request);
}

int MPI_Allreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  before("blocking", send, count, type);
  return after(PMPI_Allreduce(send, receive, count, type, op, comm), receive);
}

int MPI_Iallreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request* request) {
  before("nonblocking", send, count, type);
  return PMPI_Iallreduce(send, receive, count, type, op, comm, request);
}

#if MPI_VERSION >= 4
int MPI_Allgather_init(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                       int count, MPI_Datatype type, MPI_Comm comm, MPI_Info info,
                       MPI_Request* request) {
  before("persistent", send, count, type);
  return PMPI_Allgather_init(send, send_count, send_type, receive, count, type, comm, info,
                             request);
}

int MPI_Allreduce_init(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                       MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  before("persistent", send, count, type);
  return PMPI_Allreduce_init(send, receive, count, type, op, comm, info, request);
}
#endif
