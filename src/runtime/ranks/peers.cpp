#include "collbench/runtime/ranks/peers.hpp"

namespace collbench {

template <typename Start>
void Peers::run(std::string_view call, Start start) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(&request), call);
  wait_all({&request, 1}, oversubscribed_);
}

template <typename T>
void Peers::reduce(std::span<T> values, MPI_Datatype type, MPI_Op op) const {
  std::vector<T> own(values.begin(), values.end());
  run("MPI_Ireduce", [&](MPI_Request* request) {
    return MPI_Ireduce(own.data(), values.data(), static_cast<int>(values.size()), type, op, 0,
                       control_.get(), request);
  });
  broadcast(std::as_writable_bytes(values), 0);
}

Peers::Peers(Communicator communicator, bool oversubscribed)
    : control_(std::move(communicator)),
      member_(control_.member()),
      oversubscribed_(oversubscribed) {}

void Peers::barrier() const {
  if (oversubscribed_) {
    run("MPI_Ibarrier",
        [&](MPI_Request* request) { return MPI_Ibarrier(control_.get(), request); });
  } else {
    // The blocking form lets ranks go closer together, and any skew ends up in the samples.
    check_mpi(MPI_Barrier(control_.get()), "MPI_Barrier");
  }
}

void Peers::broadcast(std::span<std::byte> bytes, int root) const {
  run("MPI_Ibcast", [&](MPI_Request* request) {
    return MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, control_.get(),
                      request);
  });
}

void Peers::broadcast(std::string& text, int root) const {
  text.resize(value_on(root, text.size()));
  broadcast(std::as_writable_bytes(std::span(text)), root);
}

void Peers::max_each(std::span<double> values) const {
  reduce(values, MPI_DOUBLE, MPI_MAX);
}

void Peers::sum_each(std::span<double> values) const {
  reduce(values, MPI_DOUBLE, MPI_SUM);
}

double Peers::max(double value) const {
  max_each({&value, 1});
  return value;
}

std::uint64_t Peers::sum(std::uint64_t value) const {
  reduce(std::span(&value, 1), MPI_UINT64_T, MPI_SUM);
  return value;
}

void Peers::collect_bytes(std::span<const std::byte> own, void* all) const {
  const auto count = static_cast<int>(own.size());
  run("MPI_Igather", [&](MPI_Request* request) {
    return MPI_Igather(own.data(), count, MPI_BYTE, all, count, MPI_BYTE, 0, control_.get(),
                       request);
  });
}

std::vector<std::string> Peers::gather(const std::string& text) const {
  const std::vector<int> lengths = gather(static_cast<int>(text.size()));
  std::vector<int> starts{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(starts));
  std::string joined(static_cast<std::size_t>(starts.back()), '\0');
  run("MPI_Igatherv", [&](MPI_Request* request) {
    return MPI_Igatherv(text.data(), static_cast<int>(text.size()), MPI_CHAR, joined.data(),
                        lengths.data(), starts.data(), MPI_CHAR, 0, control_.get(), request);
  });
  broadcast(std::as_writable_bytes(std::span(joined)), 0);

  return mapped(numbers_below(lengths.size()), [&](std::size_t rank) {
    return std::string(joined.begin() + starts[rank], joined.begin() + starts[rank + 1]);
  });
}

int Peers::first_rank(bool holds) const {
  int first = holds ? rank() : size();
  reduce(std::span(&first, 1), MPI_INT, MPI_MIN);
  return first;
}

std::vector<int> Peers::ranks_with(bool holds) const {
  return ranks_matching(gather(holds ? 1 : 0), std::identity());
}

std::optional<std::string> Peers::first_message(const std::optional<std::string>& message) const {
  const int first = first_rank(message.has_value());
  if (first == size()) {
    return std::nullopt;
  }
  std::string text = message.value_or("");
  broadcast(text, first);
  return text;
}

}  // namespace collbench
