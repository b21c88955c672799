# Cleans up after offrepro, however that ends. Its standard input is a pipe from offrepro, which the
# kernel closes even after SIGKILL. Each line of it is "+ GROUP" for a process group that has
# started, or "- GROUP" for one that has ended.
scratch=$1
# How the variable that marks offrepro's descendants starts. It is empty if they bear no mark.
mark=$2

trap '' INT TERM HUP USR1 USR2 TSTP

groups=' '
while read -r sign group; do
  case $sign in
  +) groups="$groups$group " ;;
  -) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done

for group in $groups; do kill -s KILL -- "-$group"; done

# A marked process may start another before it is killed, so we look several times.
for round in ${mark:+1 2 3 4 5}; do
  marked=$(grep -lsz "^$mark" /proc/[0-9]*/environ)
  [ -n "$marked" ] || break
  for file in $marked; do file=${file#/proc/} && kill -s KILL "${file%/*}"; done
done

# A process that is still dying may write one last file.
rm -rf -- "$scratch" || { sleep 1; rm -rf -- "$scratch"; }
