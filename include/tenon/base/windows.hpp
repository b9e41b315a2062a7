// The little that Tenon asks of Windows, declared as windows.h does, to keep that out of the user's files.
#pragma once

#ifdef _WIN32
// NOLINTBEGIN: the names are Windows's
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryA(const char*);
__declspec(dllimport) int __stdcall MoveFileExW(const wchar_t*, const wchar_t*, unsigned long);
__declspec(dllimport) int __stdcall MultiByteToWideChar(unsigned, unsigned long, const char*, int, wchar_t*, int);
#ifdef _WIN64
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
#else
__declspec(dllimport) int(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
#endif
}
// NOLINTEND

namespace tenon::detail {

/// For one whose true declaration needs the types of windows.h. Null if it is not there.
template <class Pointer>
Pointer kernel32_function(const char* name) {
  return reinterpret_cast<Pointer>(reinterpret_cast<void*>(GetProcAddress(LoadLibraryA("kernel32.dll"), name)));
}

}  // namespace tenon::detail
#endif
