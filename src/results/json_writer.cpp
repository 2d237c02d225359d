#include "collbench/results/json_writer.hpp"

namespace collbench {

void JsonWriter::text(std::string_view content) {
  if (std::ranges::all_of(content, [](unsigned char byte) { return byte < 0x80; })) {
    writer_.String(content.empty() ? "" : content.data(), static_cast<unsigned>(content.size()));
    return;
  }
  std::string valid;
  while (!content.empty()) {
    rapidjson::MemoryStream stream(content.data(), content.size());
    unsigned code = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
    valid += is_valid ? content.substr(0, stream.Tell()) : "\uFFFD";
    content.remove_prefix(is_valid ? stream.Tell() : 1);
  }
  writer_.String(valid);
}

}  // namespace collbench
