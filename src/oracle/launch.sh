# Runs the arguments on another machine, in a copy of the current folder, and passes on their output and
# their exit status. It exits 125 if they were not run. `launch` starts a shell on that machine.
#
# The folder and the command go to that shell's standard input. So the machines need share no file system,
# and it makes no difference that ssh splits its arguments again and srun does not.

quoted() {
  for word; do printf "'%s' " "$(printf %s "$word" | sed "s/'/'\\\\''/g")"; done
}

orders() {
  cat <<END
export LC_ALL=C PATH=$(quoted "$PATH") LD_LIBRARY_PATH=$(quoted "${LD_LIBRARY_PATH:-}")
folder=\$(mktemp -d) && mkdir "\$folder/run" && cd "\$folder/run" || exit
trap 'cd / && rm -rf "\$folder"' EXIT
base64 -d <<'FOLDER' | tar -xmf - || exit
$(tar -cf - . | base64)
FOLDER
$(quoted "$@") </dev/null >../output 2>&1
status=\$?
echo
echo "offrepro-result \$status \$(base64 <../output | tr -d '\n')"
END
}

# The launcher may print lines of its own, such as a greeting or a place in a queue.
said=$(orders "$@" | launch 2>&1)
result=$(printf '%s\n' "$said" | tr -d '\r' | sed -n 's/^offrepro-result //p')
if [ -z "$result" ]; then
  printf '%s\n' "$said"
  exit 125
fi
printf %s "${result#* }" | base64 -d
exit "${result%% *}"
