// Loaded with LD_PRELOAD, between a benchmark and MPI. It is steered by the environment:
//
//   SPY_LOG=PREFIX      write each collective as a line of PREFIX.RANK
//   SPY_RANK=R          the rank that the following apply to
//   SPY_DELAY_MS=T      sleep before each collective
//   SPY_FLIP=CALL:BYTE  flip a bit of the output of the CALLth blocking collective, from 1
//   SPY_FAIL=CALL       fail that blocking collective

#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace {

int world_rank() {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

std::string setting(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string own_setting(const char* name) {
  return setting("SPY_RANK") == std::to_string(world_rank()) ? setting(name) : "";
}

void before(const char* call, const void* send, int count, MPI_Datatype type) {
  if (const std::string prefix = setting("SPY_LOG"); !prefix.empty()) {
    static std::ofstream log(prefix + "." + std::to_string(world_rank()));
    int element_bytes = 0;
    PMPI_Type_size(type, &element_bytes);
    log << call << ' ' << count << ' ' << element_bytes << (send == MPI_IN_PLACE ? " in" : " out")
        << std::endl;
  }
  if (const std::string delay = own_setting("SPY_DELAY_MS"); !delay.empty()) {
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
