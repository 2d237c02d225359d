#include "collbench/runtime/host/network.hpp"

#include "collbench/base/text.hpp"
#include "collbench/runtime/host/proc.hpp"
#include "collbench/runtime/host/topology.hpp"

namespace collbench {
namespace {

// From a file that reads like "16", "32.0 GT/s PCIe" or "400 Gb/sec (4X NDR)".
double leading_number(const std::string& path) {
  const std::vector<std::string> lines = lines_of(path);
  return lines.empty()
             ? 0
             : parse_decimal(lines[0].substr(0, lines[0].find_first_of(" :"))).value_or(0);
}

PcieLink link_of_device(const std::string& folder) {
  return {
      leading_number(folder + "/current_link_width"), leading_number(folder + "/max_link_width"),
      leading_number(folder + "/current_link_speed"), leading_number(folder + "/max_link_speed")};
}

struct Port {
  Nic nic;
  bool is_rdma = false;
  const hwloc_obj* junction = nullptr;  // The lowest object that holds both it and the GPU.
  int closeness = 0;  // The number of levels of the machine that it shares with the GPU.

  auto merit() const { return std::tuple(is_rdma, closeness, nic.gbit); }
};

std::optional<Port> active_port(const hwloc_obj& device) {
  constexpr double kActive = 4;
  constexpr int kMostPorts = 2;
  const std::string name = device.name == nullptr ? "" : device.name;
  if (device.attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
    const std::string folder = "/sys/class/infiniband/" + name;
    for (int port = 1; port <= kMostPorts; ++port) {
      if (leading_number(fmt::format("{}/ports/{}/state", folder, port)) == kActive) {
        return Port{{name, leading_number(fmt::format("{}/ports/{}/rate", folder, port)),
                     link_of_device(folder + "/device")},
                    true};
      }
    }
  } else if (device.attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK) {
    const std::string folder = "/sys/class/net/" + name;
    if (const double mbit = leading_number(folder + "/speed"); mbit > 0) {
      return Port{{name, mbit / 1e3, link_of_device(folder + "/device")}};
    }
  }
  return std::nullopt;
}

// hwloc's own search for a common ancestor goes by depth, which devices lack.
void place_beside(const hwloc_obj* gpu, const hwloc_obj* device, Port& port) {
  const auto lineage = [](const hwloc_obj* object) {
    std::vector<const hwloc_obj*> from_root;
    for (; object != nullptr; object = object->parent) {
      from_root.insert(from_root.begin(), object);
    }
    return from_root;
  };
  const auto of_gpu = lineage(gpu);
  const auto of_nic = lineage(device);
  const auto parting = std::ranges::mismatch(of_gpu, of_nic);
  port.closeness = static_cast<int>(parting.in1 - of_gpu.begin());
  port.junction = port.closeness > 0 ? *std::prev(parting.in1) : nullptr;
  const auto is_processor = [](const hwloc_obj* object) { return object->cpuset != nullptr; };
  port.nic.is_far = std::any_of(parting.in1, of_gpu.end(), is_processor) &&
                    std::any_of(parting.in2, of_nic.end(), is_processor);
}

// The NVIDIA GPUs that lie under that object.
int gpus_under(const hwloc_obj* top, const Topology& topology) {
  constexpr unsigned kNvidia = 0x10de;
  constexpr unsigned kDisplayClass = 3;
  int count = 0;
  for (hwloc_obj* device = nullptr;
       (device = hwloc_get_next_pcidev(topology.get(), device)) != nullptr;) {
    const auto& pci = device->attr->pcidev;
    const bool is_gpu = pci.vendor_id == kNvidia && pci.class_id >> 8U == kDisplayClass;
    for (const hwloc_obj* above = device; is_gpu && above != nullptr; above = above->parent) {
      count += above == top ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

PcieLink pcie_link(const std::string& bus_id) {
  return link_of_device(fmt::format("/sys/bus/pci/devices/{}.0", bus_id));
}

HostNetwork survey_network(const std::string& gpu_bus_id, int local_rank) {
  const Topology topology = load_topology(true);
  const hwloc_obj* const gpu =
      hwloc_get_pcidev_by_busidstring(topology.get(), (gpu_bus_id + ".0").c_str());
  HostNetwork network{gpus_under(hwloc_get_root_obj(topology.get()), topology)};
  std::vector<Port> ports;
  for (hwloc_obj* device = nullptr;
       (device = hwloc_get_next_osdev(topology.get(), device)) != nullptr;) {
    network.rdma_devices += device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS ? 1 : 0;
    if (std::optional<Port> port = active_port(*device)) {
      place_beside(port->is_rdma ? gpu : nullptr, device, *port);
      ports.push_back(*port);
    }
  }
  if (ports.empty()) {
    return network;
  }
  const auto best = std::ranges::max(ports, {}, &Port::merit).merit();
  const auto equals = filtered(ports, [&](const Port& port) { return port.merit() == best; });
  network.rdma_ports = static_cast<int>(count_where(ports, &Port::is_rdma));
  network.nic = equals[static_cast<std::size_t>(local_rank) % equals.size()].nic;
  if (const hwloc_obj* const junction = equals[0].junction;
      junction != nullptr && junction->cpuset == nullptr) {
    const int sharers = std::max(1, gpus_under(junction, topology));
    network.own_ports = (static_cast<int>(equals.size()) + sharers - 1) / sharers;
  }
  return network;
}

// The file has a line of names, and then one of values, for each protocol.
double ip_bytes_sent() {
  const auto lines = filtered(lines_of("/proc/net/netstat"),
                              [](const std::string& line) { return line.starts_with("IpExt:"); });
  if (lines.size() < 2) {
    return 0;
  }
  const std::vector<std::string_view> names = split(lines[0], ' ');
  const std::vector<std::string_view> values = split(lines[1], ' ');
  const auto column =
      static_cast<std::size_t>(std::ranges::find(names, "OutOctets") - names.begin());
  return column < values.size() ? parse_decimal(values[column]).value_or(0) : 0;
}

}  // namespace collbench
