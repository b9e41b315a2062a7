#include "samples.hpp"
#include "pictures.hpp"

#include "output_files.hpp"
#include "photo.hpp"

namespace cli {
namespace {

namespace fs = std::filesystem;

void add_files(const fs::path& folder, std::vector<fs::path>& files, int& others) {
  for (const fs::path& path : files_below(folder))
    is_picture(path) || suffix_of(path.string()) == ".npy" ? files.push_back(path) : static_cast<void>(++others);
}

}  // namespace

Samples::Samples(const std::string& folder, const tenon::Model& model, const PictureArguments& arguments)
    : ports_(model.inputs()), photo_options_(arguments.photo) {
  int others = 0;
  if (ports_.size() == 1) {
    add_files(folder, entries_, others);
  } else {
    for (const fs::path& path : entries_of(folder))
      fs::is_directory(path) ? entries_.push_back(path) : static_cast<void>(++others);
  }
  if (entries_.empty())
    fail("'", folder, "' has no samples: fill it with ",
         ports_.size() == 1 ? "typical pictures (.jpg, .png or .bmp) or .npy inputs"
                            : "a folder for each, with a .npy file for each input");
  if (others > 0)
    note(text("Left out ", counted(static_cast<std::size_t>(others), "file"), " of other kinds in '", folder, "'."));
  if (std::none_of(entries_.begin(), entries_.end(), is_picture)) return;
  pictures_ = PictureInput::for_classifier(model, arguments);
  if (!pictures_->knows_scaling())
    fail("'", arguments.model,
         "' does not say how its pixels are scaled, and calibrating on other levels would ruin it: give ",
         "--pixels imagenet, --pixels 0..1, --pixels -1..1 or --pixels 0..255, with --bgr if it takes blue first, or "
         "--mean and --std. ",
         "'tenon classify' shows the best class under each");
}

std::vector<std::string> Samples::files() const {
  std::vector<std::string> all;
  for (const fs::path& entry : entries_)
    for (const fs::path& file : ports_.size() == 1 ? std::vector{entry} : entries_of(entry))
      all.push_back(file.string());
  return all;
}

void Samples::visit_entry(const fs::path& path, bool only_first,
                          const std::function<void(const Inputs&)>& visit) const {
  if (ports_.size() != 1) {
    std::vector<tenon::AnyTensor> tensors;
    for (const tenon::TensorInfo& port : ports_) {
      const fs::path numbered = path / text("input_", tensors.size(), ".npy");
      tensors.push_back(tenon::load_npy((fs::exists(numbered) ? numbered : path / (port.name + ".npy")).string()));
    }
    return visit({tensors.begin(), tensors.end()});
  }
  if (pictures_ && is_picture(path))
    return visit({pictures_->tensor_for({}, load_photo(path.string(), photo_options_))});

  const tenon::AnyTensor tensor = tenon::load_npy(path.string());
  const tenon::Shape& given = tensor.shape();
  const int rank = ports_[0].shape.value_or(given).rank();
  // It may be one sample with no batch axis, or several, with or without one each.
  tenon::Shape shape = given.rank() + 1 == rank ? as_batch(given)
                       : given.rank() == rank + 1
                           ? tenon::Shape(std::vector<tenon::Index>(given.begin() + 1, given.end()))
                           : given;
  if (tenon::Shape single = shape; rank > 1 && shape.rank() == rank) {
    single[0] = 1;
    if (ports_[0].accepts(single)) shape = single;
  }
  if (tensor.size() == 0) fail("it is empty");
  const tenon::AnyView rows = tenon::AnyView(tensor).reshape({-1, shape.elements()});
  for (tenon::Index row = 0; row < (only_first ? 1 : rows.shape()[0]); ++row)
    visit({rows.slice(0, row, row + 1).reshape(shape)});
}

int Samples::for_each(Part part, const std::string& doing, const std::function<void(const Inputs&)>& visit) const {
  constexpr int period = 5;
  int seen = 0, visited = 0;
  const auto is_next_wanted = [&] { return (seen % period == period - 1) == (part == Part::held_out); };
  const auto visit_if_wanted = [&](const Inputs& inputs) {
    if (is_next_wanted()) {
      visit(inputs);
      ++visited;
    }
    ++seen;
  };
  for (std::size_t done = 0; done < entries_.size(); ++done) {
    show_bar(doing, static_cast<double>(done) / static_cast<double>(entries_.size()));
    if (is_picture(entries_[done]) && !is_next_wanted()) {
      ++seen;  // without decoding it
      continue;
    }
    with_error_context([&] { return "sample '" + entries_[done].string() + "'"; },
                       [&] { visit_entry(entries_[done], false, visit_if_wanted); });
  }
  return visited;
}

void Samples::for_first(const std::function<void(const Inputs&)>& visit) const {
  with_error_context([&] { return "sample '" + entries_[0].string() + "'"; },
                     [&] { visit_entry(entries_[0], true, visit); });
}

}  // namespace cli
