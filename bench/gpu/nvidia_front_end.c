// Prints the PTX that the compiler library of NVIDIA's driver makes of OpenCL C.
//
// usage: nvidia-front-end LIBRARY FILE.cl OPTIONS
#include <dlfcn.h>
#include <stdio.h>

typedef int Compile(const char** sources, unsigned count, const size_t* sizes, const char* options, char** log,
                    char** ptx);

int main(int argc, char** argv) {
  void* const library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
  FILE* const file = library ? fopen(argv[2], "r") : NULL;
  if (!file) return fputs("usage: nvidia-front-end LIBRARY FILE.cl OPTIONS\n", stderr), 2;

  static char text[1 << 20], options[1024];
  const char* source = text;
  const size_t size = fread(text, 1, sizeof text - 1, file);
  snprintf(options, sizeof options, "%s -nv-m64 -cl-nv-arch sm_75 -cl-nv-cstd=CL1.2", argv[3]);
  Compile* const compile = (Compile*)dlsym(library, "NvCliCompileProgram");
  char *log = NULL, *ptx = NULL;
  if (compile(&source, 1, &size, options, &log, &ptx) != 0)
    return fputs(log ? log : "it does not compile\n", stderr), 1;
  fputs(ptx, stdout);
}
