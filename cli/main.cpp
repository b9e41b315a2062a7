// The tenon command: its arguments, and its exit status.
#include <CLI/CLI.hpp>
#include <iostream>
#include <new>

#include "commands.hpp"
#include "tenon/core/config.hpp"
#include "text.hpp"

namespace {

enum ExitStatus { success = 0, bad_input = 1, bad_usage = 2 };

CLI::App* add_command(CLI::App& app, const char* name, const char* description, cli::SharedFlags& flags) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_option("--device", flags.device, "cpu (the default), reference, opencl, vulkan, gpu or auto");
  command
      ->add_option("--threads", flags.threads,
                   "CPU threads; by default, or with 0, the fast cores that are free to use")
      ->check(CLI::Range(0, 1024));
  command->add_option("--precision", flags.precision, "of the arithmetic")->check(CLI::IsMember({"fp32", "fp16"}));
  command
      ->add_option("--tuning-seconds", flags.tuning_seconds,
                   "The most time to spend on tuning GPU kernels; 0 for none, by default 20")
      ->check(CLI::Range(0.0, 86400.0));
  command
      ->add_option("--memory-budget", flags.memory_budget,
                   "The most memory for a network on the CPU, as in 128MB; it gives up some speed to fit")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false));
  command->add_flag("--allow-cpu-fallback", flags.allow_cpu_fallback, "Run the layers that a GPU lacks on the CPU");
  command->add_flag("--json", flags.json, "Print the result as JSON");
  return command;
}

/// An option that takes one value each time, so that it never swallows the arguments after it.
template <class T>
CLI::Option* add_repeated(CLI::App* command, const char* name, std::vector<T>& values, const char* description) {
  return command->add_option(name, values, description)->allow_extra_args(false);
}

void add_shapes(CLI::App* command, std::vector<std::string>& shapes) {
  add_repeated(command, "--shape", shapes, "For an input with open extents, as in 1x3x224x224")
      ->type_name("[NAME=]SHAPE");
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs, inspects and times neural networks.", "tenon");
  app.set_version_flag("--version", "tenon " + std::to_string(TENON_VERSION_MAJOR) + '.' +
                                        std::to_string(TENON_VERSION_MINOR) + '.' +
                                        std::to_string(TENON_VERSION_PATCH));
  app.require_subcommand(0, 1);
  cli::SharedFlags flags;

  cli::RunArguments run;
  CLI::App* command = add_command(app, "run", "Run a model on .npy tensors", flags);
  command->add_option("MODEL", run.model, "An ONNX file")->required();
  add_repeated(command, "--input", run.inputs, "Once for each input")->type_name("[NAME=]FILE.npy");
  command->add_option("--output-dir", run.output_dir, "Gets output_0.npy, output_1.npy and so on")->required();
  command->callback([&] { cli::run(flags, run); });

  cli::ClassifyArguments classify;
  command = add_command(app, "classify", "Name what a photo shows", flags);
  command->add_option("MODEL", classify.model, "An ONNX classifier")->required();
  command->add_option("IMAGE", classify.image, "A JPEG, PNG or BMP file")->required();
  command->add_option("--labels", classify.labels, "A text file with one class name on each line")->type_name("FILE");
  command
      ->add_option("--mean", classify.mean, "Taken off pixels of 0..1, or of 0..255 if above 1; by default ImageNet's")
      ->delimiter(',')
      ->expected(1, 3)
      ->type_name("R,G,B");
  command->add_option("--std", classify.deviation, "Then divides them; by default ImageNet's")
      ->delimiter(',')
      ->expected(1, 3)
      ->type_name("R,G,B");
  command->add_option("--top", classify.top, "How many classes to list; by default 5")->check(CLI::Range(1, 1000000));
  command->callback([&] { cli::classify(flags, classify); });

  cli::InspectArguments inspect;
  command = add_command(app, "inspect", "List a model's layers, and what runs each", flags);
  command->add_option("MODEL", inspect.model, "An ONNX file")->required();
  add_shapes(command, inspect.shapes);
  command->callback([&] { cli::inspect(flags, inspect); });

  cli::BenchArguments bench;
  command = add_command(app, "bench", "Time models, in turns, on random input", flags);
  command->add_option("MODEL", bench.models, "ONNX files")->required();
  command->add_option("--seconds", bench.seconds, "For each model; by default 3")->check(CLI::Range(0.001, 86400.0));
  add_shapes(command, bench.shapes);
  command->callback([&] { cli::bench(flags, bench); });

  cli::CheckArguments check;
  command =
      add_command(app, "check", "Compare a device with the reference: each kernel, or each layer of a model", flags);
  command->add_option("MODEL", check.model, "An ONNX file");
  add_shapes(command, check.shapes);
  command->callback([&] { cli::check(flags, check); });

  add_command(app, "devices", "List what can run here, and why the rest cannot", flags)->callback([&] {
    cli::devices(flags);
  });

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? success : bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  if (std::cout.flush()) return success;
  std::cerr << "tenon: cannot write to standard output\n";
  return bad_input;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tenon: out of memory\n";
  } catch (const std::exception& error) {
    cli::note(std::string("tenon: ") + error.what());
  }
  return bad_input;
}
