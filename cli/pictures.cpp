#include "pictures.hpp"

#include "output_files.hpp"
#include "photo.hpp"

namespace cli {

bool is_picture(const std::filesystem::path& path) {
  const std::string suffix = suffix_of(path.string());
  return suffix == ".jpg" || suffix == ".jpeg" || suffix == ".png" || suffix == ".bmp";
}

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::error_code error;
  std::vector<std::filesystem::path> entries;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, error))
    if (entry.path().filename().string()[0] != '.') entries.push_back(entry.path());
  if (error) fail("cannot read the folder '", folder.string(), "': ", error.message());
  std::sort(entries.begin(), entries.end());
  return entries;
}

std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& path : entries_of(folder)) {
    const std::vector<std::filesystem::path> more =
        std::filesystem::is_directory(std::filesystem::symlink_status(path)) ? files_below(path) : std::vector{path};
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

Pictures::Pictures(const PictureArguments& arguments)
    : arguments_(arguments), are_several_(arguments.images.size() > 1) {
  for (const std::string& given : arguments.images) {
    if (std::error_code ignored; !std::filesystem::is_directory(given, ignored)) {
      paths_.push_back(given);
      continue;
    }
    are_several_ = true;
    const std::vector<std::filesystem::path> all = files_below(given);
    const std::size_t before = paths_.size();
    for (const std::filesystem::path& path : all)
      if (is_picture(path)) paths_.push_back(path.string());
    const std::size_t others = all.size() - (paths_.size() - before);
    if (others == all.size()) fail("the folder '", given, "' has no .jpg, .png or .bmp files");
    if (others > 0) note(text("Left out ", counted(others, "file"), " of other kinds in '", given, "'."));
  }
}

std::vector<std::string> Pictures::files() const {
  std::vector<std::string> all = paths_;
  all.push_back(arguments_.labels);
  return all;
}

std::string Pictures::place_for(const std::string& path, const std::string& target, const std::string& suffix) {
  if (!are_several_) return target;
  if (is_picture(target)) fail("with several pictures, '", target, "' must name a folder");
  std::error_code error;
  std::filesystem::create_directories(target, error);
  if (error) fail("cannot make the folder '", target, "': ", error.message());
  const std::string stem = (std::filesystem::path(target) / std::filesystem::path(path).stem()).string();
  std::string place = stem + suffix;
  for (int number = 2; !places_.insert(place).second; ++number) place = text(stem, '_', number, suffix);
  return place;
}

void Pictures::report(const SharedFlags& flags, const std::function<Answer(const std::string&, Photo&)>& answer) const {
  Json all = Json::array();
  std::size_t unread = 0;
  for (const std::string& path : paths_) {
    if (are_several_) show_count(all.size(), paths_.size(), path);
    Photo photo;
    try {
      photo = load_photo(path, arguments_.photo);
    } catch (const tenon::Error& error) {
      if (!are_several_) throw;
      note(error.what());
      all.push_back({{"picture", path}, {"error", error.what()}});
      ++unread;
      continue;
    }
    const Answer found = answer(path, photo);
    if (flags.json && !are_several_) return print(found.json);
    if (!flags.json && all.size() == unread) note(found.method);
    if (!flags.json)
      results() << (are_several_ ? text(all.size() > unread ? "\n" : "", printable(path), ":\n") : "") << found.text
                << std::flush;
    all.push_back({{"picture", path}});
    all.back().update(found.json);
  }
  if (flags.json) print({{"pictures", all}});
  if (unread > 0) fail(unread, " of ", counted(paths_.size(), "picture"), " could not be read");
}

}  // namespace cli
