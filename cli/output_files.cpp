#include "output_files.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <filesystem>

#include "plumbing.hpp"

namespace cli {
namespace {

volatile std::sig_atomic_t deferred_signal = 0;

/// Holds back the signals that end a program until its drafts are published or removed. They still break a wait for a
/// pipe.
class DeferredSignals {
 public:
  DeferredSignals() {
    for (std::size_t i = 0; i < std::size(numbers); ++i) {
      earlier_[i] = std::signal(numbers[i], SIG_IGN);
      if (earlier_[i] != SIG_IGN) catch_signal(numbers[i]);
    }
  }
  ~DeferredSignals() {
    for (std::size_t i = 0; i < std::size(numbers); ++i) std::signal(numbers[i], earlier_[i]);
    if (deferred_signal != 0) std::raise(deferred_signal);
  }
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

 private:
  static void remember(int number) { deferred_signal = number; }

#ifdef _WIN32
  static constexpr int numbers[] = {SIGINT, SIGTERM};
  static void catch_signal(int number) { std::signal(number, remember); }
#else
  static constexpr int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ};
  static void catch_signal(int number) {
    struct sigaction action {};  // without SA_RESTART, which signal() sets
    action.sa_handler = remember;
    sigaction(number, &action, nullptr);
  }
#endif

  std::array<void (*)(int), std::size(numbers)> earlier_{};
};

bool starts_like_a_model(std::string_view start) {
  const auto starts_with = [&](std::string_view prefix) { return start.substr(0, prefix.size()) == prefix; };
  const auto mentions = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  if (!mentions(std::string_view("\0", 1)) && !starts_with("\x08")) return mentions("[net]") || mentions("[network]");
  const bool is_tflite = start.size() >= 8 && start.substr(4, 4) == "TFL3";
  const bool is_onnx = starts_with("\x08");  // its first field, the version of the format
  const bool is_darknet_weights =
      starts_with({"\0\0\0\0\1\0\0\0", 8}) || starts_with({"\0\0\0\0\2\0\0\0", 8});  // its version
  const bool is_checkpoint =
      starts_with("\x89HDF") || (starts_with("PK") && (mentions("data.pkl") || mentions("keras")));
  return is_tflite || is_onnx || is_checkpoint || is_darknet_weights;
}

/// External weights are bare numbers, so there the name is all that tells.
bool holds_a_model(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size == 0) return false;
  const std::string_view suffixes =
      " .onnx .tflite .task .cfg .weights .data .onnx_data .ort .pb .pt .pth .safetensors .h5 .keras ";
  for (const std::string& name : {path, std::filesystem::canonical(path, error).string()})
    if (suffixes.find(' ' + suffix_of(name) + ' ') != std::string_view::npos) return true;
  constexpr std::uintmax_t enough = 64 << 10;  // for the comments at the top of a cfg
  const Buffer start = read_file(path, 0, static_cast<tenon::Index>(std::min(size, enough)));
  return starts_like_a_model(as_bytes(start.data(), start.size()));
}

}  // namespace

std::string suffix_of(const std::string& path) {
  std::string suffix = std::filesystem::path(path).extension().string();
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return suffix;
}

OutputFiles::OutputFiles(const tenon::Model& model, const std::vector<std::string>& others)
    : read_(model.metadata().files) {
  read_.insert(read_.end(), others.begin(), others.end());
}

void OutputFiles::check(const std::string& path) const {
  std::error_code missing;
  for (const std::string& source : read_)
    if (std::filesystem::equivalent(source, path, missing))
      fail("'", path, "' is a file that this command reads, and so never replaces: choose another name");
  if (holds_a_model(path))
    fail("'", path, "' holds a model, which is never replaced: choose another name, or remove it first");
}

void OutputFiles::write(const std::string& path, const std::string& contents) const {
  check(path);
  const DeferredSignals deferred;
  write_file(path, {contents});
}

void OutputFiles::write(const std::vector<std::string>& paths, const tenon::Outputs& tensors) const {
  for (const std::string& path : paths) check(path);
  const DeferredSignals deferred;
  tenon::save_npy_files(paths, {tensors.begin(), tensors.end()});
}

}  // namespace cli
