// Puts a telling number in one field of a model and keeps the rest sound, which changes to plain bytes seldom do.
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <vector>

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

std::int64_t telling_number(std::minstd_rand& random) {
  if (random() % 2 == 0) return static_cast<std::int64_t>(random() % 20) - 4;
  const std::uint64_t near_power = (std::uint64_t{1} << random() % 64) + random() % 3 - 1;
  return static_cast<std::int64_t>(random() % 4 == 0 ? 0 - near_power : near_power);
}

/// Each with its tag. None if it is no message.
std::vector<std::string> fields_of(const std::string& message) try {
  std::vector<std::string> fields;
  for (protozero::pbf_reader reader(message); reader;) {
    const char* start = reader.data().data();
    reader.next();
    reader.skip();
    fields.emplace_back(start, reader.data().data());
  }
  return fields;
} catch (const protozero::exception&) {
  return {};
}

std::string with_changed_field(std::string message, std::minstd_rand& random) {  // NOLINT(misc-no-recursion)
  std::vector<std::string> fields = fields_of(message);
  if (fields.empty()) {  // such as a tensor's elements
    const std::int64_t number = telling_number(random);
    if (message.size() >= 8) std::memcpy(&message[random() % (message.size() / 8) * 8], &number, 8);
    return message;
  }
  std::string &chosen = fields[random() % fields.size()], changed;
  protozero::pbf_reader reader(chosen);
  reader.next();
  if (random() % 16 == 0) {
    changed = random() % 2 == 0 ? "" : chosen + chosen;
  } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
    const auto tag = reader.tag();
    protozero::pbf_writer(changed).add_bytes(tag, with_changed_field(reader.get_bytes(), random));
  } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
    protozero::pbf_writer(changed).add_int64(reader.tag(), telling_number(random));
  } else {
    protozero::pbf_writer(changed).add_float(reader.tag(), static_cast<float>(telling_number(random)) / 4);
  }
  chosen = changed;
  message.clear();
  for (const std::string& field : fields) message += field;
  return message;
}

/// In a FlatBuffer, the small aligned words are mostly extents, options and tensors' numbers.
std::string with_changed_word(std::string file, std::minstd_rand& random) {
  char* const place = &file[random() % (file.size() / 4) * 4];
  std::int32_t word = 0;
  std::memcpy(&word, place, 4);
  if (word >= -8 && word < 256) word = static_cast<std::int32_t>(telling_number(random));
  std::memcpy(place, &word, 4);
  return file;
}

std::string with_changed_value(std::string cfg, std::minstd_rand& random) {
  const std::size_t before = cfg.find_first_of("=,", random() % cfg.size());
  if (before == std::string::npos) return cfg;
  const std::size_t length = std::min(cfg.find_first_of(",\n", before + 1), cfg.size()) - before - 1;
  return cfg.replace(before + 1, length, std::to_string(telling_number(random) % (1 << 24)));
}

std::string mutated(const std::string& file, std::minstd_rand& random) {
  if (file.find("TFL3") == 4) return with_changed_word(file, random);
  return file.find("[net") != std::string::npos ? with_changed_value(file, random) : with_changed_field(file, random);
}

}  // namespace

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  const std::string original(reinterpret_cast<char*>(data), size);
  for (int attempt = 0; attempt < 20 && seed % 4 != 0; ++attempt) {
    const std::string result = mutated(original, random);
    if (result != original && result.size() <= max_size) return result.copy(reinterpret_cast<char*>(data), max_size);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}
