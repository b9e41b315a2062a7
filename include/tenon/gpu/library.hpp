// Finds a driver's library at run time, so that a program starts on a machine that has none.
#pragma once

#include <algorithm>

#include "tenon/base/environment.hpp"
#include "tenon/base/windows.hpp"
#include "tenon/gpu/driver.hpp"

#ifndef _WIN32
#include <dirent.h>
#include <dlfcn.h>
#endif

namespace tenon::detail::gpu {

/// It is never closed: drivers leave threads and exit handlers behind.
class Library {
 public:
#ifdef _WIN32
  explicit Library(const std::string& path) : handle_(LoadLibraryA(path.c_str())) {}
  TENON_SETUP void* find(const char* name) const {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HINSTANCE__*>(handle_), name));
  }
  static std::string last_error() { return "cannot be loaded"; }
#else
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {}
  void* find(const char* name) const { return dlsym(handle_, name); }
  TENON_SETUP static std::string last_error() {
    const char* error = dlerror();  // NOLINT(concurrency-mt-unsafe): it is per thread wherever Tenon runs
    return error ? error : "cannot be loaded";
  }
#endif
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  void* handle_;
};

/// The names in a folder, sorted. Empty if there is none.
TENON_SETUP std::vector<std::string> list_folder([[maybe_unused]] const std::string& path) {
  std::vector<std::string> names;
#ifndef _WIN32
  if (DIR* folder = opendir(path.c_str())) {
#ifdef __GLIBC__
    const auto next_entry = readdir64;  // in a 32-bit program, readdir() stops at the first large inode or offset
#else
    const auto next_entry = readdir;
#endif
    while (const auto* entry = next_entry(folder))
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    closedir(folder);
  }
#endif
  std::sort(names.begin(), names.end());
  return names;
}

/// The files that start with one of `prefixes`, in Linux's library folders below `root`, and one level down.
TENON_SETUP std::vector<std::string> find_vendor_libraries(const std::vector<std::string>& prefixes,
                                                           const std::string& root = "") {
  std::vector<std::string> folders{"/usr/lib64", "/usr/lib", "/usr/local/lib", "/opt/rocm/lib"}, found;
  for (const std::string& name : list_folder(root + "/usr/lib"))
    if (name.find("-linux-") != std::string::npos) folders.push_back("/usr/lib/" + name);
  const auto consider = [&](const std::string& folder, const std::string& name) {
    const std::string path = folder + '/' + name;
    for (const std::string& prefix : prefixes)
      if (name.rfind(prefix, 0) == 0 && std::find(found.begin(), found.end(), path) == found.end())
        found.push_back(path);
  };
  for (const std::string& folder : folders) {
    for (const std::string& name : list_folder(root + folder)) {
      consider(root + folder, name);
      const std::string inner = text(root, folder, '/', name);
      if (name.find(".so") == std::string::npos)
        for (const std::string& file : list_folder(inner)) consider(inner, file);
    }
  }
  return found;
}

/// For a loader that is part of the program.
template <class Devices>
Enumeration enumerate_linked(const Devices& devices) {
  try {
    return {devices(), "the program's own loader", ""};
  } catch (const Error& error) {
    return {{}, "", text("tried the program's own loader (", error.what(), "). Install the GPU's driver")};
  }
}

TENON_LAZY struct Search {
  const char* variable;                      ///< names the one library to use
  std::vector<std::string> names;            ///< and paths, to try in order
  std::vector<std::string> vendor_prefixes;  ///< to look for on Linux, if none of those has a device
  const char* remedy;
  /// Throws an Error that says why there are none.
  std::function<std::vector<Candidate>(const Library&)> devices_in;

  Enumeration run(const std::string& root = "") const {
    Enumeration found;
    std::vector<std::string> tried;
    const auto succeeds = [&](const std::string& path) {
      try {
        const Library library(path);
        if (!library) fail(Library::last_error());
        found.devices = devices_in(library);
        found.library = path;
      } catch (const Error& error) {
        const std::string reason = error.what();
        const bool is_absent =
            reason.rfind(path + ": cannot open", 0) == 0 && reason.find("No such file") != std::string::npos;
        tried.push_back(text(path, " (", is_absent ? "not found" : reason, ')'));
      }
      return !found.devices.empty();
    };
    if (const std::string chosen = environment(variable); !chosen.empty()) {
      if (!succeeds(chosen))
        found.problem = text("tried only ", tried[0], ", as ", variable, " asks. Correct or unset that");
      return found;
    }
    if (std::any_of(names.begin(), names.end(), succeeds)) return found;
    const std::vector<std::string> vendors = find_vendor_libraries(vendor_prefixes, root);
    if (std::any_of(vendors.begin(), vendors.end(), succeeds)) return found;
    found.problem = text("tried ", comma_separated(tried));
    if (!vendor_prefixes.empty())
      found.problem += text(", and looked for ", vendor_prefixes[0],
                            "* in /usr/lib64, /usr/lib, /usr/local/lib and their subfolders");
    found.problem += text(". ", remedy, ", or name the library in ", variable);
    return found;
  }
};

}  // namespace tenon::detail::gpu
