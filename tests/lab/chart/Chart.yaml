apiVersion: v2
name: rancher
description: The part of Rancher's chart that decides where its CA comes from
version: 2.14.3
