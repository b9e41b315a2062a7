// A plugin for qemu 7.2 that counts how often each block of guest code runs between two calls of getppid.
//
// Its arguments are mark=NUMBER, that system call's number, and out=PATH. It writes a line for each block: the count,
// the address, the number of instructions, and their bytes in hexadecimal.
#include <cstdint>
#include <deque>
#include <fstream>
#include <iomanip>
#include <string>
#include <vector>

// Debian does not ship qemu's header.
extern "C" {
int qemu_plugin_version = 1;
void qemu_plugin_register_vcpu_tb_trans_cb(std::uint64_t plugin, void (*)(std::uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* counter, std::uint64_t amount);
void qemu_plugin_register_vcpu_syscall_ret_cb(std::uint64_t plugin,
                                              void (*)(std::uint64_t, unsigned, std::int64_t, std::int64_t));
std::uint64_t qemu_plugin_tb_vaddr(void* block);
std::size_t qemu_plugin_tb_n_insns(void* block);
void* qemu_plugin_tb_get_insn(void* block, std::size_t position);
const std::uint8_t* qemu_plugin_insn_data(void* instruction);
std::size_t qemu_plugin_insn_size(void* instruction);
}

namespace {

struct Block {
  std::uint64_t count, address;
  std::size_t instructions;
  std::vector<std::uint8_t> code;
};

std::deque<Block> blocks;  // whose counters never move
std::string out_path;
std::int64_t mark_call = 0;
bool is_counting = false;

void on_translation(std::uint64_t, void* translated) {
  constexpr int add = 0;
  Block& block =
      blocks.emplace_back(Block{0, qemu_plugin_tb_vaddr(translated), qemu_plugin_tb_n_insns(translated), {}});
  for (std::size_t i = 0; i < block.instructions; ++i) {
    void* const instruction = qemu_plugin_tb_get_insn(translated, i);
    const std::uint8_t* const bytes = qemu_plugin_insn_data(instruction);
    block.code.insert(block.code.end(), bytes, bytes + qemu_plugin_insn_size(instruction));
  }
  qemu_plugin_register_vcpu_tb_exec_inline(translated, add, &block.count, 1);
}

void write_counts() {
  std::ofstream out(out_path);
  for (const Block& block : blocks) {
    if (block.count == 0) continue;
    out << std::dec << block.count << ' ' << block.address << ' ' << block.instructions << ' ' << std::hex;
    for (const int byte : block.code) out << std::setw(2) << std::setfill('0') << byte;
    out << '\n';
  }
}

void on_system_call(std::uint64_t, unsigned, std::int64_t number, std::int64_t) {
  if (number != mark_call) return;
  if (is_counting) write_counts();
  is_counting = !is_counting;
  for (Block& block : blocks) block.count = 0;
}

}  // namespace

extern "C" int qemu_plugin_install(std::uint64_t plugin, const void*, int count, char** arguments) {
  for (const std::string& argument : std::vector<std::string>(arguments, arguments + count)) {
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.rfind("mark=", 0) == 0) mark_call = std::stoll(value);
    if (argument.rfind("out=", 0) == 0) out_path = value;
  }
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call);
  return 0;
}
