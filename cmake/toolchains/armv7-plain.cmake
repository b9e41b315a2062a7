# Debian's g++-arm-linux-gnueabihf as it comes, on a core that has no NEON.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_CXX_COMPILER arm-linux-gnueabihf-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a7,neon=off -L /usr/arm-linux-gnueabihf)
