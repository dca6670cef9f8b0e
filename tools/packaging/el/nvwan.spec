# SPDX-License-Identifier: GPL-2.0
# "make rpm" adds the version before this, and the changelog's entry after it.

Name:           nvwan
Version:        %{nvwan_version}
Release:        1%{?dist}
Summary:        NVMe over Fabrics on long, fast paths
License:        GPL-2.0-only
Group:          Applications/System
Source0:        nvwan-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  python3-docutils
BuildRequires:  systemd-rpm-macros
BuildRequires:  pkgconfig(blkid)
BuildRequires:  pkgconfig(json-c) >= 0.14
BuildRequires:  pkgconfig(libbpf)
BuildRequires:  pkgconfig(libkeyutils)
BuildRequires:  pkgconfig(libkmod)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libnl-genl-3.0)
BuildRequires:  pkgconfig(libxxhash) >= 0.8.0
BuildRequires:  pkgconfig(nettle)
BuildRequires:  pkgconfig(uuid)
BuildRequires:  pkgconfig(zlib)

%description
nvwan moves directories and drives between sites over NVMe over Fabrics.

%package dkms
Summary:        NVMe over Fabrics on long, fast paths (kernel modules)
Group:          System Environment/Kernel
BuildArch:      noarch
Requires:       dkms >= 3
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     nvwan-tools = %{version}-%{release}

%description dkms
The source of the modules that size the windows of the NVMe host and target,
and copy drives and directory trees inside the kernel. DKMS builds them for
each kernel whose headers are installed.

%package tools
Summary:        NVMe over Fabrics on long, fast paths (tool and service)
Group:          Applications/System
Recommends:     nvwan-dkms = %{version}-%{release}
Recommends:     nvme-cli
Recommends:     ktls-utils
Recommends:     openssh-clients
%{?systemd_ordering}

%description tools
The nvwan command, which exports, connects, copies and reports, with its
service, device rules, manual and tests.

%prep
%autosetup

%build
%make_build tool CFLAGS='%{optflags}' LDFLAGS='%{build_ldflags}'

%install
make install-dkms DESTDIR=%{buildroot} PREFIX=%{_prefix}
gzip -9n %{buildroot}%{_mandir}/*/*
ln -s nvwan.8.gz %{buildroot}%{_mandir}/man8/nvwan-serve.8.gz

%check
build/tool/nvwan --version

# In an upgrade the old package's modules go first, even if its version is the same.
%preun dkms
if [ -n "$(dkms status nvwan/%{version})" ]; then
    dkms remove nvwan/%{version} --all || :
fi

%posttrans dkms
dkms add nvwan/%{version} || :
status=0
for headers in /lib/modules/*/build; do
    [ -d "$headers" ] || continue
    dkms install nvwan/%{version} -k "$(basename "$(dirname "$headers")")" || status=1
done
exit $status

%post tools
%systemd_post nvwan.service

%preun tools
%systemd_preun nvwan.service

# Restarting the service interrupts no transfer.
%postun tools
%systemd_postun_with_restart nvwan.service

%files dkms
%license COPYING
%doc README
%{_usrsrc}/nvwan-%{version}/

%files tools
%license COPYING
%{_sbindir}/nvwan
%{_sbindir}/nvwan-serve
%{_unitdir}/nvwan.service
%{_unitdir}/tlshd.service.d/
%{_udevrulesdir}/62-nvwan.rules
%{_modprobedir}/nvwan.conf
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/nvwan
%{_datadir}/nvwan/
%doc %{_docdir}/nvwan/
%{_mandir}/man5/nvwan.conf.5*
%{_mandir}/man8/nvwan*.8*

%changelog
