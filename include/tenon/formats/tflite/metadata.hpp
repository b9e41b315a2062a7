// The metadata of a TFLite file: a FlatBuffer of its own, and the files that are zipped onto its end.
#pragma once

#include "tenon/base/file.hpp"
#include "tenon/base/zip.hpp"
#include "tenon/formats/metadata/conventions.hpp"
#include "tenon/formats/tflite/table.hpp"

namespace tenon::detail::tflite {

/// The numbers of metadata_schema.fbs.
namespace metadata_field {
enum Model : int { subgraphs = 3 };
enum Subgraph : int { inputs = 2, outputs = 3 };
enum Tensor : int { content = 3, process_units = 4, associated_files = 6 };
enum Union : int { kind = 0, member = 1 };
enum Image : int { color_space = 0 };
enum Normalization : int { mean = 0, deviation = 1 };
enum File : int { file_name = 0, file_type = 2 };
constexpr int image_kind = 2, normalization_kind = 1, rgb_space = 1, gray_space = 2, axis_labels = 2, value_labels = 3;
}  // namespace metadata_field

TENON_SETUP void read_input_metadata(const Table& tensor, const TensorInfo& input, ModelMetadata& metadata) {
  namespace field = metadata_field;
  if (const Table content = tensor.table(field::content);
      content.scalar<std::uint8_t>(field::kind) == field::image_kind) {
    const int space = content.table(field::member).scalar<std::uint8_t>(field::color_space);
    if (space == field::rgb_space) metadata.channels = PixelFormat::rgb;
    if (space == field::gray_space) metadata.channels = PixelFormat::gray;
  }
  for (const Table& unit : tensor.tables(field::process_units)) {
    if (unit.scalar<std::uint8_t>(field::kind) != field::normalization_kind) continue;
    const Table options = unit.table(field::member);
    // LiteRT's own image tasks hand a uint8 model the pixels as they are.
    metadata.pixels = input.type == DataType::uint8 ? pixels_as_quantized(input)
                                                    : standardized_pixels(options.list<float, float>(field::mean),
                                                                          options.list<float, float>(field::deviation));
  }
}

/// Of several, which are translations, the first.
TENON_SETUP std::vector<std::string> read_labels(const std::vector<Table>& outputs, const AppendedZip<>& zip) {
  namespace field = metadata_field;
  for (const Table& output : outputs) {
    for (const Table& file : output.tables(field::associated_files)) {
      const int type = file.scalar<std::uint8_t>(field::file_type);
      if (type != field::axis_labels && type != field::value_labels) continue;
      const std::optional<std::string> labels = zip.contents(file.bytes(field::file_name));
      if (!labels) fail("'", file.bytes(field::file_name), "' is not in the file");
      if (!LiteralReader<>::opens_collection(*labels)) return lines_of_labels(*labels);
    }
  }
  return {};
}

/// Ultralytics has used both names for its dictionary of settings.
TENON_SETUP void read_zipped_properties(const AppendedZip<>& zip, ModelMetadata& metadata) {
  for (const std::string_view name : {"metadata.json", "temp_meta.txt", "meta.txt"})
    if (const std::optional<std::string> settings = zip.contents(name))
      for (const auto& [key, value] : LiteralReader<>::entries_of(*settings)) metadata.properties[key] = value;
}

/// `buffer` is the one that is called TFLITE_METADATA, and may be empty.
TENON_SETUP void read_all_metadata(std::string_view file, std::string_view buffer, Graph& graph) {
  ModelMetadata& metadata = graph.metadata;
  read_metadata("the files zipped into it", metadata, [&] { read_zipped_properties(AppendedZip<>(file), metadata); });
  read_metadata("its TFLite metadata", metadata, [&] {
    const Buffer aligned(to_index(buffer.size()));
    std::copy(buffer.begin(), buffer.end(), aligned.as<char>());
    const Table root = buffer.empty() ? Table() : Table::root_of(as_bytes(aligned.data(), aligned.size()));
    const std::vector<Table> subgraphs = root.tables(metadata_field::subgraphs);
    const Table subgraph = subgraphs.empty() ? Table() : subgraphs[0];
    const std::vector<Table> inputs = subgraph.tables(metadata_field::inputs);
    if (!inputs.empty() && !graph.inputs.empty()) read_input_metadata(inputs[0], graph.inputs[0], metadata);
    const AppendedZip<> zip(file);
    metadata.labels = read_labels(subgraph.tables(metadata_field::outputs), zip);
    // People also just zip a list of labels on.
    const auto& entries = zip.entries();
    if (metadata.labels.empty() && entries.size() == 1 && entries[0].name.find("label") != std::string_view::npos)
      metadata.labels = lines_of_labels(zip.contents(entries[0].name).value_or(""));
  });
}

}  // namespace tenon::detail::tflite
