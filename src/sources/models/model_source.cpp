#include "collbench/sources/models/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/models/families.hpp"
#include "collbench/sources/models/presets.hpp"
#include "collbench/sources/models/readers.hpp"

namespace collbench {
namespace {

namespace fs = std::filesystem;

// Returns nothing for a pipe, which can be read only once.
std::string first_bytes(const fs::path& path) {
  constexpr std::size_t kEnough = 16;
  std::string start(kEnough, '\0');
  std::ifstream file;
  if (std::error_code error; fs::is_regular_file(path, error)) {
    file.open(path, std::ios::binary);
  }
  start.resize(static_cast<std::size_t>(file.read(start.data(), kEnough).gcount()));
  return start;
}

// The 4 of `model-00001-of-00004.safetensors`.
std::uint64_t shards_in_all(const fs::path& file) {
  const std::string stem = file.stem().string();
  const auto of = stem.rfind("-of-");
  return of == std::string::npos ? 1 : parse_digits(stem.substr(of + 4)).value_or(1);
}

Checkpoint read_shards(const std::set<fs::path>& files) {
  Checkpoint checkpoint;
  for (const fs::path& file : files) {
    naming_file(file.string(), [&] { checkpoint.add_file(file.string()); });
  }
  return checkpoint;
}

Model from_index(const fs::path& index, const Json& weight_map) {
  std::set<fs::path> files;
  for (const Json::Member& entry : members_of(weight_map)) {
    const fs::path file = string_of(entry.value);
    if (file.empty() || file.is_absolute() || std::count(file.begin(), file.end(), "..") > 0) {
      throw unreadable_file(index,
                            quote(file.string()) + " is no file of its folder; download it again");
    }
    files.insert(index.parent_path() / file);
  }
  const Checkpoint checkpoint = read_shards(files);
  if (checkpoint.entries() < weight_map.MemberCount()) {
    throw unreadable_file(
        index, fmt::format("it lists {} tensors, and its files hold {}; download them again",
                           weight_map.MemberCount(), checkpoint.entries()));
  }
  return checkpoint.model();
}

std::string read_description(const fs::path& path) {
  const std::string start = first_bytes(path);
  if (is_pickle(start) || is_zip(start) || start.starts_with("GGUF")) {
    throw InputError(
        "it is a pickle, a workbook, an archive or a GGUF file; give a config.json, safetensors "
        "files, or a CSV of the tensors' names and shapes");
  }
  std::string text = read_text(path.string());
  require_content(text);
  return text;
}

Model from_file(const fs::path& path) {
  if (lower_case(path.extension().string()) == ".safetensors" ||
      looks_like_safetensors(first_bytes(path))) {
    Model model = read_shards({path}).model();
    if (const std::uint64_t shards = shards_in_all(path); shards > 1) {
      model.notes.push_back(fmt::format(
          "only one of the checkpoint's {} files is counted; give its folder for all", shards));
    }
    return model;
  }
  const std::string text = naming_file(path, [&] { return read_description(path); });
  if (!starts_as_json(text)) {
    return naming_file(path, [&] { return model_from_table(text); });
  }
  const JsonDocument json = naming_file(path, [&] { return parse_json(text); });
  const Json& weight_map = member_of(json, "weight_map");
  return members_of(weight_map).empty() ? naming_file(path, [&] { return model_from_config(json); })
                                        : from_index(path, weight_map);
}

// A folder may hold a second copy, such as consolidated.safetensors, or an adapter.
std::set<fs::path> one_checkpoint_of(const std::set<fs::path>& files) {
  std::set<fs::path> chosen = files;
  std::erase_if(chosen, [](const fs::path& file) {
    return file.stem() != "model" && !file.stem().string().starts_with("model-");
  });
  return chosen.empty() ? files : chosen;
}

Model from_checkpoint(const fs::path& folder, const std::set<fs::path>& indexes,
                      const std::set<fs::path>& shards) {
  if (indexes.size() > 1) {
    throw unreadable_file(folder, "it has several safetensors indexes; give one of them");
  }
  if (indexes.size() == 1) {
    return from_file(*indexes.begin());
  }
  if (shards.empty()) {
    throw unreadable_file(
        folder, "the folder has no config.json and no safetensors file; give a model's folder");
  }
  const std::set<fs::path> chosen = one_checkpoint_of(shards);
  if (const std::uint64_t all = shards_in_all(*chosen.begin()); all > chosen.size()) {
    throw unreadable_file(folder,
                          fmt::format("it has {} of the checkpoint's {} files; download the others",
                                      chosen.size(), all));
  }
  Model model = read_shards(chosen).model();
  if (shards.size() > 1) {
    model.notes.push_back(fmt::format(
        "the folder has no index, and {} of its {} safetensors files count as the model, from {}",
        chosen.size(), shards.size(), quote(chosen.begin()->filename().string())));
  }
  return model;
}

// A config is better where it is complete, since it gives the order of the parameters.
Model from_folder(const fs::path& folder) {
  std::error_code error;
  const std::set<fs::path> indexes = files_ending_in(folder, ".safetensors.index.json", error);
  const std::set<fs::path> shards = files_ending_in(folder, ".safetensors", error);
  if (error) {
    throw unreadable_file(folder, error.message());
  }
  const fs::path config = folder / "config.json";
  if (!fs::exists(config, error)) {
    return from_checkpoint(folder, indexes, shards);
  }
  if (shards.empty()) {
    return from_file(config);
  }
  const JsonDocument json =
      naming_file(config.string(), [&] { return parse_json(read_description(config)); });
  if (naming_file(config.string(), [&] { return describes_whole_model(json); })) {
    return from_file(config);
  }
  Model model = from_checkpoint(folder, indexes, shards);
  if (decoder_family_of(ModelConfig(json)) != nullptr) {
    model.config = json_text(json);
    model.notes.emplace_back(
        "--shard takes all the tensors of the safetensors, and --framework only the text model of "
        "config.json, with a head that predicts tokens");
  }
  return model;
}

// A model is named after its file, or after its folder if many models have a file of that name.
std::string model_name_of(const fs::path& source, bool is_folder) {
  std::error_code error;
  fs::path path = fs::absolute(source, error).lexically_normal();
  const std::string first_word(split(path.filename().string(), '.').front());
  const bool is_common = first_word == "config" || first_word == "model" ||
                         first_word == "parameters" || first_word.starts_with("model-0");
  if (!is_folder && !is_common) {
    return as_name_part(path.stem().string(), "model");
  }
  path = is_folder && path.has_filename() ? path : path.parent_path();
  // Hugging Face's cache has models--OWNER--NAME/snapshots/HASH.
  const std::string cached = path.parent_path().parent_path().filename().string();
  return as_name_part(cached.starts_with("models--") ? cached.substr(cached.rfind("--") + 2)
                                                     : path.filename().string(),
                      "model");
}

}  // namespace

std::vector<std::string> files_of_model(const std::string& source) {
  std::vector<std::string> files{source};
  std::error_code error;
  if (!fs::exists(source, error)) {
    return files;
  }
  const fs::path folder = fs::is_directory(source, error)
                              ? fs::path(source)
                              : fs::absolute(source, error).parent_path();
  if (fs::exists(folder / "config.json", error)) {
    files.push_back(folder / "config.json");
  }
  for (const char* ending : {".safetensors", ".safetensors.index.json"}) {
    append(files, files_ending_in(folder, ending, error));
  }
  return files;
}

Model load_model(const std::string& source) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (auto preset = preset_model(source)) {
    if (fs::exists(status)) {
      preset->notes.push_back(
          fmt::format("{0} is the preset; write ./{0} for the file or folder", trim(source)));
    }
    return *preset;
  }
  if (!fs::exists(status)) {
    throw unreadable_file(
        source, fmt::format("{}; give a config.json, safetensors, a CSV, a folder, or a preset: {}",
                            error.message(), preset_model_names()));
  }
  Model model = fs::is_directory(status) ? from_folder(source) : from_file(source);
  naming_file(source, [&] { check_model(model); });
  if (const auto empty = std::ranges::count(model.tensors, 0, &ModelTensor::elements); empty > 0) {
    model.notes.push_back(fmt::format(
        "{} of the tensors have no elements; if ZeRO-3 or FSDP had emptied them, list them before "
        "they are sharded",
        empty));
  }
  model.name = model_name_of(source, fs::is_directory(status));
  return model;
}

}  // namespace collbench
