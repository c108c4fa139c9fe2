# Keys to add to dotnet-runtime.yaml, for the builds in .NET's build cache. The address is the one
# that dotnet/crank documents. It has not been run: check that `bench` finds corerun in the archive.
prebuilt:
  fetch: |
    status=$(curl -sSL -o build.tar.gz -w '%{http_code}' "$CACHE/$CULPRIT_COMMIT/$ARCHIVE") || exit
    [ "$status" != 404 ] || exit 125
    [ "$status" = 200 ] && tar -xzf build.tar.gz && rm build.tar.gz
env:
  CACHE: https://pvscmdupload.z22.web.core.windows.net/builds/runtime/buildArtifacts
  ARCHIVE: coreclr_x64_linux/BuildArtifacts_linux_x64_Release_coreclr.tar.gz
bench: ./bench   # In place of this line, use the keys of dotnet-runtime.yaml.
