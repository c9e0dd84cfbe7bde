# packaging/build sets the variables.
name: nostr-anchor
arch: ${ARCH}
version: ${VERSION}
section: net
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/nostranchor/nostr-anchor
description: |
  Anchors Merkle roots on Nostr relays
  anchord takes roots from NATS, publishes each as a signed Nostr event, and
  records what every relay answered. witness tells an auditor what those relays
  can and cannot support.
recommends: [ca-certificates]
umask: 0o022

contents:
  - {src: "${BINARIES}/anchord", dst: /usr/bin/anchord, expand: true}
  - {src: "${BINARIES}/witness", dst: /usr/bin/witness, expand: true}
  - {src: systemd/*.service, dst: /usr/lib/systemd/system/}
  - src: configs/anchord.toml
    dst: /etc/anchord/anchord.toml
    type: config|noreplace
    file_info: {mode: 0o640, group: anchord}
  - {src: "${STAGE}/man/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${STAGE}/bash/*", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${STAGE}/zsh/*", dst: /usr/share/zsh/vendor-completions/, expand: true}
  - {src: "${STAGE}/fish/*", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${STAGE}/changelog.gz", dst: "/usr/share/doc/nostr-anchor/${CHANGELOG}", expand: true}
  - {src: "${STAGE}/checker/*", dst: /usr/share/nostr-anchor/checker/, expand: true}
  - {src: packaging/lintian-overrides, dst: /usr/share/lintian/overrides/nostr-anchor}
  - {src: README.md, dst: /usr/share/doc/nostr-anchor/README.md}
  - {src: docs, dst: /usr/share/doc/nostr-anchor/docs, type: tree}
  - {src: configs, dst: /usr/share/doc/nostr-anchor/configs, type: tree}

scripts:
  preinstall: packaging/preinst
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm

deb:
  # preinst runs useradd, before a plain dependency need be there.
  predepends: [passwd]
