#include "collbench/runtime/watchdog/udp_channel.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <random>

namespace collbench {
namespace {

// All ranks run the same build, so this is sent as raw bytes. It fits in one Ethernet frame.
struct Packet {
  std::uint64_t key = 0;
  int sender = 0;
  Datagram::Fields fields;
  std::array<char, 1200> text{};
};

// Ranks exchange addresses, because hosts often cannot resolve each other's names.
std::vector<in_addr_t> addresses_of_this_host() {
  std::vector<in_addr_t> addresses;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) {
    return addresses;
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
        (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
      addresses.push_back(reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr.s_addr);
    }
  }
  return addresses;
}

// Returns the port, or 0.
in_port_t listen_on(int socket, in_addr_t address) {
  // Thousands of ranks may reply at once. The system may grant a smaller buffer.
  constexpr int kBufferBytes = 16 << 20;
  setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &kBufferBytes, sizeof kBufferBytes);
  sockaddr_in name{.sin_family = AF_INET, .sin_addr = {address}};
  socklen_t length = sizeof name;
  auto* const general = reinterpret_cast<sockaddr*>(&name);
  return bind(socket, general, length) == 0 && getsockname(socket, general, &length) == 0
             ? name.sin_port
             : 0;
}

}  // namespace

UdpChannel::UdpChannel(const Peers& ranks)
    : socket_(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), rank_(ranks.rank()) {
  std::random_device random;
  key_ = ranks.value_on(0, std::uniform_int_distribution<std::uint64_t>()(random));

  const in_addr_t loopback = htonl(INADDR_LOOPBACK);
  const std::vector<in_addr_t> own = addresses_of_this_host();
  bool all_here = true;
  for (std::vector<in_addr_t>& addresses : ranks.gather_each(own)) {
    if (addresses == own) {
      addresses.assign(1, loopback);
    } else {
      all_here = false;
      // Every host may have the same address on a bridge for containers.
      std::erase_if(addresses, [&](in_addr_t each) { return std::ranges::count(own, each) > 0; });
    }
    contacts_.push_back({.addresses = std::move(addresses)});
  }
  const std::vector<in_port_t> ports =
      ranks.gather(listen_on(descriptor(), all_here ? loopback : INADDR_ANY));
  for (std::size_t rank = 0; rank < ports.size(); ++rank) {
    contacts_[rank].port = ports[rank];
  }
}

void UdpChannel::send(int rank, const Datagram& datagram) const {
  Packet packet{key_, rank_, datagram.fields};
  const std::size_t bytes =
      offsetof(Packet, text) + datagram.text.copy(packet.text.data(), packet.text.size());
  const Contact& contact = contacts_.at(static_cast<std::size_t>(rank));
  for (const in_addr_t address : contact.addresses) {
    const sockaddr_in to{.sin_family = AF_INET, .sin_port = contact.port, .sin_addr = {address}};
    sendto(descriptor(), &packet, bytes, 0, reinterpret_cast<const sockaddr*>(&to), sizeof to);
  }
}

std::optional<Datagram> UdpChannel::receive() {
  Packet packet;
  sockaddr_in from{};
  socklen_t length = sizeof from;
  const ssize_t text_bytes = recvfrom(descriptor(), &packet, sizeof packet, 0,
                                      reinterpret_cast<sockaddr*>(&from), &length) -
                             static_cast<ssize_t>(offsetof(Packet, text));
  const auto sender = static_cast<std::size_t>(packet.sender);
  if (text_bytes < 0 || packet.key != key_ || sender >= contacts_.size()) {
    return std::nullopt;
  }
  contacts_[sender].addresses.assign(1, from.sin_addr.s_addr);
  return Datagram{packet.fields, std::string(packet.text.begin(), packet.text.begin() + text_bytes),
                  packet.sender};
}

}  // namespace collbench
