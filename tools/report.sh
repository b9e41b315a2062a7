#!/bin/sh
# Checks and times every device of this machine, on single operations and on the models beside this script or
# given as arguments. Writes report.txt into the current folder. tools/pack_report.sh puts it with its programs.
# TENON_REPORT_DEVICES names fewer devices, between spaces. TENON_REPORT_PEER=cpu puts PyTorch on the CPU, as a trial.
set -u
here=$(dirname "$0")
for model in "$here"/models/*; do
  [ -f "$model" ] && set -- "$@" "$model"
done
failures=0
: >report.txt || exit 1

# A step that fails is part of the report, and the rest still run.
step() {
  title=$1
  shift
  echo "$title" >&2
  printf '\n## %s\n\n' "$title" >>report.txt
  "$@" >>report.txt 2>&1 && return
  echo "FAILED with status $?" >>report.txt
  failures=$((failures + 1))
}

step "Machine" uname -srm
step "Version" "$here/tenon" --version
step "Devices" "$here/tenon" devices
devices=${TENON_REPORT_DEVICES:-$("$here/tenon" devices | awk '$2 == "yes" && $1 != "reference" { print $1 }')}
gpus=''
for device in $devices; do
  precisions=fp32
  case $device in cpu) ;; *) precisions='fp32 fp16' gpus=${gpus:+$gpus,}$device ;; esac
  step "$device: operations" "$here/time-ops" "$device"
  for precision in $precisions; do
    step "$device in $precision: kernels against the reference" "$here/tenon" check --device "$device" --precision "$precision"
    for model; do
      subject="$device in $precision: $(basename "$model")"
      step "$subject against the reference" "$here/tenon" check "$model" --device "$device" --precision "$precision"
      step "$subject" "$here/tenon" bench "$model" --device "$device" --precision "$precision" --seconds 3 --profile
    done
  done
done

peer=${TENON_REPORT_PEER:-$(python3 -c 'import onnx, torch; assert torch.cuda.is_available(); print("cuda")' 2>/dev/null)}
if [ -n "$gpus" ] && [ -n "$peer" ] && [ -d "$here/peers" ]; then
  step "Beside PyTorch" python3 "$here/peers/versus_cuda.py" --library "$here/peers/tenon-portable.so" --peer "$peer" --devices "$gpus" "$@"
else
  step "Beside PyTorch" echo "Left out: it needs an NVIDIA GPU, and a python3 with PyTorch and onnx."
fi

# What else a processor offers: more or fewer threads, 16 bits, and cores of another kind.
case $devices in *cpu*) ;; *) set -- ;; esac
cpu=$("$here/tenon" devices | tr -d '\n')
for model; do
  name=$(basename "$model")
  step "cpu: $name, by threads" "$here/tenon" bench "$model" --device cpu --seconds 3 --sweep
  for precision in fp16 bf16; do
    case $cpu in *"$precision on request"*)
      step "cpu: $name in $precision" "$here/tenon" bench "$model" --device cpu --seconds 3 --precision $precision
    esac
  done
  case $cpu in *"little cores"*)
    for cores in big little all; do
      step "cpu: $name on $cores cores" "$here/tenon" bench "$model" --device cpu --seconds 3 --cores $cores
    done
  esac
done
echo "Wrote report.txt. Steps that failed: $failures" >&2
[ "$failures" = 0 ]
