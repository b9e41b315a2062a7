// tenon segment
#include <map>

#include "drawing.hpp"
#include "labels.hpp"
#include "output_files.hpp"
#include "picture_input.hpp"
#include "pictures.hpp"

namespace cli {
namespace {

using ClassImage = tenon::Tensor<std::int32_t>;

/// In the current folder, and not in the place of any file.
std::string unused_mask_name(const std::string& photo) {
  const std::string stem = std::filesystem::path(photo).stem().string() + "_mask";
  std::string name = stem + ".png";
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(name)); ++number)
    name = text(stem, '_', number, ".png");
  return name;
}

std::string encode_mask(const std::string& path, const ClassImage& classes) {
  if (suffix_of(path) != ".png" && suffix_of(path) != ".bmp")
    fail("a mask must keep its levels exactly: end '", path, "' with .png or .bmp");
  if (const std::int32_t highest = *std::max_element(classes.begin(), classes.end()); highest > 255)
    fail("a mask holds classes up to 255, but the model gives ", highest, ": use --draw, or 'tenon run'");
  return encode_photo(path, tenon::cast<std::uint8_t>(classes).reshape({classes.shape()[0], classes.shape()[1], 1}));
}

/// Each class that occurs, with its share of the pixels, the largest first.
std::vector<tenon::ClassScore> shares_of(const ClassImage& classes) {
  std::map<std::int32_t, std::size_t> counts;
  for (const std::int32_t one : classes) ++counts[one];
  std::vector<tenon::ClassScore> shares;
  shares.reserve(counts.size());
  for (const auto& [one, count] : counts)
    shares.push_back({one, static_cast<float>(count) / static_cast<float>(classes.size())});
  std::stable_sort(shares.begin(), shares.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  return shares;
}

ClassImage classes_of(const tenon::Network& network, const PictureInput& input, const Pictures::Photo& photo,
                      Labels& labels) {
  const tenon::AnyTensor output = input.run(network, photo)[0];
  std::optional<tenon::Index> count;
  try {
    count = tenon::count_segmentation_classes(output.shape(), input.size(), input.options().layout);
  } catch (const tenon::Error& error) {
    fail("segment needs a model that gives a class or scores for each pixel, but ", error.what(),
         ": use 'tenon run', or name the map with --output");
  }
  if (count) labels.fit(static_cast<std::size_t>(*count));
  return tenon::decode_segmentation(output, {photo.shape()[0], photo.shape()[1]}, input.size(), input.options());
}

}  // namespace

void segment(const SharedFlags& flags, const SegmentArguments& arguments) {
  const tenon::Context context = open_context(flags);
  tenon::Model model = open_picture_model(arguments.model, flags);
  if (model.inputs().size() != 1)
    fail("segment needs a model that takes one picture, but it takes ", counted(model.inputs().size(), "input"),
         ": use 'tenon run'");
  if (!arguments.mask.empty() && arguments.mask == arguments.drawn) fail("--mask and --draw need different names");
  const PictureInput input = PictureInput::for_whole_photo(model, arguments, 0, 512);
  Pictures pictures(arguments);
  const OutputFiles files(model, pictures.files());
  Labels labels(arguments.labels, model);
  const tenon::Network network = hand_over_weights(context, model);

  bool is_first = true;
  pictures.report(flags, [&](const std::string& path, Pictures::Photo& photo) {
    const ClassImage classes = classes_of(network, input, photo, labels);
    if (std::exchange(is_first, false)) input.report_plan(network);
    Table table({">pixels", ">class", labels.empty() ? " " : "label"});
    Json json{{"device", context.device()},
              {"input", input.to_json()},
              {"labels", labels.source()},
              {"classes", Json::array()}};
    for (const auto [index, share] : shares_of(classes)) {
      table.add({with_decimals(100.0 * share, 1) + '%', text(index), labels[index]});
      json["classes"].push_back({{"class", index}, {"label", labels[index]}, {"share", share}});
    }

    std::string lines = table.printed();
    if (!arguments.mask.empty() || arguments.drawn.empty()) {
      const std::string mask =
          arguments.mask.empty() ? unused_mask_name(path) : pictures.place_for(path, arguments.mask, ".png");
      files.write(mask, encode_mask(mask, classes));
      json["mask"] = mask;
      lines += text("The mask is in '", printable(mask), "'.\n");
    }
    if (!arguments.drawn.empty()) {
      const std::string drawn = pictures.place_for(path, arguments.drawn, ".jpg");
      draw_classes(photo, classes);
      files.write(drawn, encode_photo(drawn, photo));
      json["drawn"] = drawn;
    }
    return Answer{json, lines, text("Ran on ", describe(context), ", with the photo ", input.description(), '.')};
  });
}

}  // namespace cli
